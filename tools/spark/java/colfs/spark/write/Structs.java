package colfs.spark.write;

import colfs.spark.Abi;
import colfs.spark.ColfsException;
import colfs.spark.Native;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DayTimeIntervalType;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.apache.spark.unsafe.Platform;

/** Arrow's C structs for a schema or a batch. They live until this is closed; jni.c lends them. */
final class Structs implements AutoCloseable {
    private final List<Long> blocks = new ArrayList<>();

    private long allocate(long bytes) {
        long address = Platform.allocateMemory(bytes + 1);
        blocks.add(address);
        Platform.setMemory(address, (byte) 0, bytes + 1);
        return address;
    }

    private long string(String text) {
        byte[] bytes = Native.bytes(text);
        long address = allocate(bytes.length);
        Platform.copyMemory(bytes, Platform.BYTE_ARRAY_OFFSET, null, address, bytes.length);
        return address;
    }

    private void putList(long count, long list, long[] pointers) {
        long address = allocate((long) Abi.WORD * pointers.length);
        Platform.copyMemory(pointers, Platform.LONG_ARRAY_OFFSET, null, address, (long) Abi.WORD * pointers.length);
        Platform.putLong(null, count, pointers.length);
        Platform.putLong(null, list, address);
    }

    private long node(String name, String format, boolean nullable, long... children) {
        long schema = allocate(Abi.SCHEMA_BYTES);
        Platform.putLong(null, schema + Abi.SCHEMA_FORMAT, string(format));
        Platform.putLong(null, schema + Abi.SCHEMA_NAME, string(name));
        Platform.putLong(null, schema + Abi.SCHEMA_FLAGS, nullable ? Abi.FLAG_NULLABLE : 0);
        putList(schema + Abi.SCHEMA_CHILD_COUNT, schema + Abi.SCHEMA_CHILDREN, children);
        return schema;
    }

    long schema(StructType columns) {
        return node("", "+s", false, Arrays.stream(columns.fields()).mapToLong(column -> field(column.name(), column.name(), column.dataType(), true)).toArray());
    }

    private long field(String column, String name, DataType type, boolean nullable) {
        if (type instanceof UserDefinedType<?> custom) {
            return field(column, name, custom.sqlType(), nullable);
        } else if (type instanceof ArrayType list) {
            return node(name, "+l", nullable, field(column, "item", list.elementType(), true));
        } else if (type instanceof MapType map) {
            long key = field(column, "key", map.keyType(), false);
            return node(name, "+m", nullable, node("entries", "+s", false, key, field(column, "value", map.valueType(), true)));
        } else if (type instanceof StructType struct) {
            StructField[] fields = struct.fields();
            return node(name, "+s", nullable, Arrays.stream(fields).mapToLong(each -> field(column, each.name(), each.dataType(), true)).toArray());
        }
        return node(name, format(column, type), nullable);
    }

    private static String format(String column, DataType type) {
        if (type instanceof DecimalType decimal) {
            return "d:" + decimal.precision() + "," + decimal.scale();
        } else if (type instanceof StringType) {
            return "u";
        } else if (type instanceof DayTimeIntervalType) {
            return "tDu";
        }
        return switch (type.typeName()) {
            case "void" -> "n";
            case "boolean" -> "b";
            case "byte" -> "c";
            case "short" -> "s";
            case "integer" -> "i";
            case "long" -> "l";
            case "float" -> "f";
            case "double" -> "g";
            case "date" -> "tdD";
            case "timestamp" -> "tsu:UTC";
            case "timestamp_ntz" -> "tsu:";
            case "binary" -> "z";
            default -> throw new ColfsException("column " + column + ": the type " + type.simpleString() + " cannot be stored; cast it to a number or a string");
        };
    }

    long array(VectorSchemaRoot batch) {
        return array(batch.getRowCount(), 0, new long[1], batch.getFieldVectors());
    }

    private long array(FieldVector vector) {
        long[] buffers = vector.getFieldBuffers().stream().mapToLong(ArrowBuf::memoryAddress).toArray();
        return array(vector.getValueCount(), vector.getNullCount(), buffers, vector.getChildrenFromFields());
    }

    private long array(long length, long nulls, long[] buffers, List<FieldVector> children) {
        long array = allocate(Abi.ARRAY_BYTES);
        Platform.putLong(null, array + Abi.ARRAY_LENGTH, length);
        Platform.putLong(null, array + Abi.ARRAY_NULLS, nulls);
        putList(array + Abi.ARRAY_BUFFER_COUNT, array + Abi.ARRAY_BUFFERS, buffers);
        putList(array + Abi.ARRAY_CHILD_COUNT, array + Abi.ARRAY_CHILDREN, children.stream().mapToLong(this::array).toArray());
        return array;
    }

    @Override
    public void close() {
        blocks.forEach(Platform::freeMemory);
        blocks.clear();
    }
}

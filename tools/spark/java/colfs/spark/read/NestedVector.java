package colfs.spark.read;

import colfs.spark.Abi;
import colfs.spark.Column;
import java.util.List;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;

/** A list, a map or a struct. */
final class NestedVector extends NativeVector {
    private final NativeVector[] children;
    /** Of each child among the stored ones. */
    private final int[] positions;
    /** The size of a fixed list, or -1. */
    private final int size;

    private NestedVector(DataType type, NativeVector[] children, int[] positions, int size) {
        super(type);
        this.children = children;
        this.positions = positions;
        this.size = size;
    }

    /** Null if the column cannot be read as that type. */
    static NativeVector of(String name, Column stored, DataType type) {
        List<Column> parts = stored.children();
        String kind = stored.kind();
        if (kind.equals("+s")) {
            return type instanceof StructType struct ? struct(name, parts, struct) : null;
        }
        DataType item = null;
        if (kind.equals("+m") && type instanceof MapType map) {
            List<Column> entry = parts.get(0).children();
            item = new StructType().add(entry.get(0).name(), map.keyType()).add(entry.get(1).name(), map.valueType());
        } else if (!kind.equals("+m") && type instanceof ArrayType list) {
            item = list.elementType();
        }
        if (item == null) {
            return null;
        }
        NativeVector[] items = {NativeVector.of(name, parts.get(0), item)};
        return new NestedVector(type, items, new int[1], kind.equals("+w") ? stored.parameter(0) : -1);
    }

    private static NativeVector struct(String name, List<Column> parts, StructType type) {
        List<String> names = parts.stream().map(Column::name).toList();
        StructField[] fields = type.fields();
        NativeVector[] children = new NativeVector[fields.length];
        int[] positions = new int[fields.length];
        for (int i = 0; i < fields.length; i++) {
            boolean inPlace = i < names.size() && names.get(i).equals(fields[i].name());
            positions[i] = inPlace ? i : names.indexOf(fields[i].name());
            if (positions[i] < 0) {
                return null;
            }
            children[i] = NativeVector.of(name, parts.get(positions[i]), fields[i].dataType());
        }
        return new NestedVector(type, children, positions, -1);
    }

    @Override
    void point(long array) {
        super.point(array);
        for (int i = 0; i < children.length; i++) {
            children[i].point(Abi.pointer(array + Abi.ARRAY_CHILDREN, positions[i]));
        }
    }

    private int start(int row) {
        return size >= 0 ? row * size : Platform.getInt(null, values + 4L * row);
    }

    @Override
    public ColumnarArray getArray(int row) {
        return isNullAt(row) ? null : new ColumnarArray(children[0], start(row), start(row + 1) - start(row));
    }

    @Override
    public ColumnarMap getMap(int row) {
        ColumnVector entries = children[0];
        return isNullAt(row) ? null : new ColumnarMap(entries.getChild(0), entries.getChild(1), start(row), start(row + 1) - start(row));
    }

    @Override
    public ColumnVector getChild(int index) {
        return children[index];
    }
}

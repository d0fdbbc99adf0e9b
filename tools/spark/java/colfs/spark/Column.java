package colfs.spark;

import java.io.Serializable;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A column or a part of one, with its type as a format string of Arrow's C interface. */
public record Column(String name, String format, List<Column> children) implements Serializable {
    static Column read(long schema) {
        List<Column> children =
                IntStream.range(0, (int) Abi.word(schema + Abi.SCHEMA_CHILD_COUNT))
                        .mapToObj(i -> read(Abi.pointer(schema + Abi.SCHEMA_CHILDREN, i)))
                        .toList();
        String name = Abi.string(Abi.word(schema + Abi.SCHEMA_NAME));
        return new Column(name, Abi.string(Abi.word(schema + Abi.SCHEMA_FORMAT)), children);
    }

    /** The format without its parameters, such as `ts` for any timestamp. */
    public String kind() {
        if (format.startsWith("t") && !format.startsWith("td")) {
            return format.substring(0, 2);
        }
        return format.split(":")[0];
    }

    /** The numbers after the colon, such as a decimal's precision and scale. */
    public int parameter(int index) {
        return Integer.parseInt(format.split("[:,]")[index + 1]);
    }

    /** The nearest of Spark's types, which are fewer. */
    public DataType sparkType() {
        return switch (kind()) {
            case "n" -> DataTypes.NullType;
            case "b" -> DataTypes.BooleanType;
            case "c" -> DataTypes.ByteType;
            case "s", "C" -> DataTypes.ShortType;
            case "i", "S" -> DataTypes.IntegerType;
            case "l", "I" -> DataTypes.LongType;
            case "L" -> DataTypes.createDecimalType(20, 0);
            case "d" -> DataTypes.createDecimalType(parameter(0), parameter(1));
            case "e", "f" -> DataTypes.FloatType;
            case "g" -> DataTypes.DoubleType;
            case "tdD", "tdm" -> DataTypes.DateType;
            case "ts" -> format.endsWith(":") ? DataTypes.TimestampNTZType : DataTypes.TimestampType;
            case "tD" -> DataTypes.createDayTimeIntervalType();
            // Spark refuses its own time type unless a setting allows it.
            case "u", "U", "tt" -> DataTypes.StringType;
            case "z", "Z" -> DataTypes.BinaryType;
            case "+l", "+w" -> DataTypes.createArrayType(children.get(0).sparkType());
            case "+m" -> {
                List<Column> entry = children.get(0).children;
                yield DataTypes.createMapType(entry.get(0).sparkType(), entry.get(1).sparkType());
            }
            case "+s" -> structOf(children);
            default -> throw new ColfsException("column " + name + ": Spark has no type for " + format);
        };
    }

    public static StructType structOf(List<Column> columns) {
        return new StructType(
                columns.stream()
                        .map(column -> DataTypes.createStructField(column.name, column.sparkType(), true))
                        .toArray(StructField[]::new));
    }
}

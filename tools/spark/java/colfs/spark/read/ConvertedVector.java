package colfs.spark.read;

import colfs.spark.Abi;
import colfs.spark.ColfsException;
import colfs.spark.Column;
import java.math.BigDecimal;
import java.util.Set;
import org.apache.arrow.memory.util.Float16;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A column of a type that Spark lacks, or that a given schema reads as another. Each value is
 * converted as it is read, and one that would change fails the query.
 */
final class ConvertedVector extends NativeVector {
    private static final Set<String> FLOATS = Set.of("e", "f", "g");
    private static final long DAY_MILLIS = 86_400_000;
    private static final long MICROS = 1_000_000;

    private final String name;
    private final Column stored;
    private final char layout;
    /** Of a second, for the types of time. */
    private final int places;

    private ConvertedVector(String name, Column stored, DataType type) {
        super(type);
        this.name = name;
        this.stored = stored;
        String format = stored.format();
        boolean ofTime = format.charAt(0) == 't';
        places = ofTime ? 3 * "smun".indexOf(format.charAt(2)) : 0;
        layout = !ofTime ? format.charAt(0) : Set.of("tdD", "tts", "ttm").contains(format) ? 'i' : 'l';
    }

    /** Null if the column cannot be read as that type. */
    static NativeVector of(String name, Column stored, DataType type) {
        boolean toFloat = type.equals(DataTypes.FloatType) || type.equals(DataTypes.DoubleType);
        boolean numbers = stored.sparkType() instanceof NumericType && type instanceof NumericType;
        boolean fits = type.equals(stored.sparkType()) || (numbers && (toFloat || !FLOATS.contains(stored.kind())));
        return fits ? new ConvertedVector(name, stored, type) : null;
    }

    private ColfsException changes(Object value) {
        return new ColfsException("column " + name + ": Spark would change a value (" + value + " as it is stored) by reading it as "
                        + dataType().simpleString() + "; leave the column out of the query");
    }

    private long bits(int row) {
        return switch (layout) {
            case 'c' -> Platform.getByte(null, values + row);
            case 'C' -> Platform.getByte(null, values + row) & 0xff;
            case 's', 'e' -> Platform.getShort(null, values + 2L * row);
            case 'S' -> Platform.getShort(null, values + 2L * row) & 0xffff;
            case 'i', 'f' -> Platform.getInt(null, values + 4L * row);
            case 'I' -> Platform.getInt(null, values + 4L * row) & 0xffffffffL;
            default -> Abi.word(values + 8L * row);
        };
    }

    private BigDecimal exact(int row) {
        return switch (layout) {
            case 'd' -> FlatVectors.wideDecimal(values + 16L * row, stored.parameter(1));
            case 'L' -> new BigDecimal(FlatVectors.unsigned(bits(row)));
            default -> BigDecimal.valueOf(bits(row));
        };
    }

    /** As an integer of Spark's type: days for a date, and microseconds for other times. */
    private long integer(int row, long least, long most) {
        try {
            long value = layout == 'd' || layout == 'L' ? exact(row).longValueExact() : bits(row);
            if (stored.format().equals("tdm")) {
                value /= DAY_MILLIS;
            } else if (stored.format().charAt(0) == 't' && places <= 6) {
                value = Math.multiplyExact(value, places == 0 ? MICROS : places == 3 ? 1000 : 1);
            } else if (places == 9 && value % 1000 != 0) {
                throw changes(value);
            } else if (places == 9) {
                value /= 1000;
            }
            if (value < least || value > most) {
                throw changes(exact(row));
            }
            return value;
        } catch (ArithmeticException inexact) {
            throw changes(exact(row));
        }
    }

    @Override
    public byte getByte(int row) {
        return (byte) integer(row, Byte.MIN_VALUE, Byte.MAX_VALUE);
    }

    @Override
    public short getShort(int row) {
        return (short) integer(row, Short.MIN_VALUE, Short.MAX_VALUE);
    }

    @Override
    public int getInt(int row) {
        return (int) integer(row, Integer.MIN_VALUE, Integer.MAX_VALUE);
    }

    @Override
    public long getLong(int row) {
        return integer(row, Long.MIN_VALUE, Long.MAX_VALUE);
    }

    @Override
    public float getFloat(int row) {
        double value = getDouble(row);
        if ((float) value != value && !Double.isNaN(value)) {
            throw changes(value);
        }
        return (float) value;
    }

    /** As elsewhere in colfs, a decimal equals the double that prints as the same number. */
    @Override
    public double getDouble(int row) {
        return switch (layout) {
            case 'e' -> Float16.toFloat((short) bits(row));
            case 'f' -> Float.intBitsToFloat((int) bits(row));
            case 'g' -> Double.longBitsToDouble(bits(row));
            default -> {
                BigDecimal value = exact(row);
                if (BigDecimal.valueOf(value.doubleValue()).compareTo(value) != 0) {
                    throw changes(value);
                }
                yield value.doubleValue();
            }
        };
    }

    @Override
    public Decimal getDecimal(int row, int precision, int scale) {
        if (isNullAt(row)) {
            return null;
        }
        Decimal value = Decimal.apply(exact(row));
        if (!value.changePrecision(precision, scale) || value.toJavaBigDecimal().compareTo(exact(row)) != 0) {
            throw changes(exact(row));
        }
        return value;
    }

    /** A time of day, with all the places of its unit. */
    @Override
    public UTF8String getUTF8String(int row) {
        if (isNullAt(row)) {
            return null;
        }
        long second = (long) Math.pow(10, places);
        long seconds = bits(row) / second;
        String text = twoDigits(seconds / 3600) + ":" + twoDigits(seconds / 60 % 60) + ":" + twoDigits(seconds % 60);
        String fraction = Long.toString(second + bits(row) % second).substring(1);
        return UTF8String.fromString(places == 0 ? text : text + "." + fraction);
    }

    private static String twoDigits(long number) {
        return (number < 10 ? "0" : "") + number;
    }
}

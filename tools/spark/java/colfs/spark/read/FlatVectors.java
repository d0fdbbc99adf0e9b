package colfs.spark.read;

import colfs.spark.Abi;
import colfs.spark.Column;
import java.math.BigDecimal;
import java.math.BigInteger;
import org.apache.spark.sql.types.BinaryType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/** The columns whose values lie just as Spark wants them. */
final class FlatVectors {
    private FlatVectors() {}

    /** Null if the column cannot be read as that type. */
    static NativeVector of(String name, Column stored, DataType type) {
        String kind = stored.kind();
        boolean natural = type.equals(stored.sparkType());
        boolean micros = stored.format().startsWith("tsu") || stored.format().equals("tDu");
        return switch (kind) {
            case "n" -> new NativeVector(type);
            case "b" -> natural ? new Bits(type) : null;
            case "u", "U", "z", "Z" -> {
                boolean fits = type instanceof BinaryType || (type instanceof StringType && kind.equalsIgnoreCase("u"));
                yield fits ? new Bytes(type, Character.isUpperCase(kind.charAt(0))) : null;
            }
            case "d" -> natural ? new Decimals(type) : ConvertedVector.of(name, stored, type);
            case "c", "s", "i", "l", "f", "g", "tdD" -> natural ? new Fixed(type) : ConvertedVector.of(name, stored, type);
            default -> natural && micros ? new Fixed(type) : ConvertedVector.of(name, stored, type);
        };
    }

    static BigDecimal wideDecimal(long address, int scale) {
        BigInteger high = BigInteger.valueOf(Abi.word(address + Long.BYTES)).shiftLeft(Long.SIZE);
        return new BigDecimal(high.add(unsigned(Abi.word(address))), scale);
    }

    static BigInteger unsigned(long bits) {
        BigInteger low = BigInteger.valueOf(bits & Long.MAX_VALUE);
        return bits < 0 ? low.setBit(Long.SIZE - 1) : low;
    }

    private static final class Bits extends NativeVector {
        Bits(DataType type) {
            super(type);
        }

        @Override
        public boolean getBoolean(int row) {
            return bit(values, row);
        }
    }

    private static final class Fixed extends NativeVector {
        Fixed(DataType type) {
            super(type);
        }

        @Override
        public byte getByte(int row) {
            return Platform.getByte(null, values + row);
        }

        @Override
        public short getShort(int row) {
            return Platform.getShort(null, values + 2L * row);
        }

        @Override
        public int getInt(int row) {
            return Platform.getInt(null, values + 4L * row);
        }

        @Override
        public long getLong(int row) {
            return Platform.getLong(null, values + 8L * row);
        }

        @Override
        public float getFloat(int row) {
            return Float.intBitsToFloat(getInt(row));
        }

        @Override
        public double getDouble(int row) {
            return Double.longBitsToDouble(getLong(row));
        }
    }

    private static final class Decimals extends NativeVector {
        /** Spark keeps up to 18 digits in a long, and sums those fastest. */
        private static final long COMPACT = 1_000_000_000_000_000_000L;

        Decimals(DataType type) {
            super(type);
        }

        @Override
        public Decimal getDecimal(int row, int precision, int scale) {
            if (isNullAt(row)) {
                return null;
            }
            long address = values + 16L * row;
            long low = Abi.word(address);
            if (precision <= 18 || (Abi.word(address + Long.BYTES) == low >> 63 && low > -COMPACT && low < COMPACT)) {
                return Decimal.createUnsafe(low, precision, scale);
            }
            return Decimal.apply(wideDecimal(address, scale), precision, scale);
        }
    }

    private static final class Bytes extends NativeVector {
        private final boolean wide;
        private long data;

        Bytes(DataType type, boolean wide) {
            super(type);
            this.wide = wide;
        }

        @Override
        void point(long array) {
            super.point(array);
            data = Abi.pointer(array + Abi.ARRAY_BUFFERS, 2);
        }

        private long start(int row) {
            return wide ? Abi.word(values + 8L * row) : Platform.getInt(null, values + 4L * row);
        }

        @Override
        public UTF8String getUTF8String(int row) {
            long start = start(row);
            return isNullAt(row) ? null : UTF8String.fromAddress(null, data + start, (int) (start(row + 1) - start));
        }

        @Override
        public byte[] getBinary(int row) {
            long start = start(row);
            return isNullAt(row) ? null : Abi.copy(data + start, Math.toIntExact(start(row + 1) - start));
        }
    }
}

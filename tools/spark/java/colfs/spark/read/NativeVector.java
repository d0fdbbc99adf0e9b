package colfs.spark.read;

import colfs.spark.Abi;
import colfs.spark.ColfsException;
import colfs.spark.Column;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.vectorized.ColumnVector;
import org.apache.spark.sql.vectorized.ColumnarArray;
import org.apache.spark.sql.vectorized.ColumnarMap;
import org.apache.spark.unsafe.Platform;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * A column that is read where it lies, in an ArrowArray of the library's, whose offset is 0. Each
 * subclass has the getters of its own layout; this one is a column of nulls.
 */
class NativeVector extends ColumnVector {
    private long validity;
    private int nulls;
    /** The second buffer: values, or offsets. */
    long values;

    NativeVector(DataType type) {
        super(type);
    }

    /** The vector that gives a stored column as `type`. `name` is the top column's, for messages. */
    static NativeVector of(String name, Column stored, DataType type) {
        NativeVector vector = stored.format().startsWith("+") ? NestedVector.of(name, stored, type) : FlatVectors.of(name, stored, type);
        if (vector == null) {
            throw new ColfsException("column " + name + ": Spark would change a value by reading " + stored.sparkType().simpleString() + " as " + type.simpleString());
        }
        return vector;
    }

    /** Moves on to the next batch's array. */
    void point(long array) {
        long buffers = Abi.word(array + Abi.ARRAY_BUFFER_COUNT);
        nulls = (int) Abi.word(array + (buffers == 0 ? Abi.ARRAY_LENGTH : Abi.ARRAY_NULLS));
        validity = buffers > 0 ? Abi.pointer(array + Abi.ARRAY_BUFFERS, 0) : 0;
        values = buffers > 1 ? Abi.pointer(array + Abi.ARRAY_BUFFERS, 1) : 0;
    }

    static boolean bit(long bits, int row) {
        return (Platform.getByte(null, bits + (row >>> 3)) >> (row & 7) & 1) != 0;
    }

    @Override
    public final boolean isNullAt(int row) {
        return nulls != 0 && (validity == 0 || !bit(validity, row));
    }

    @Override
    public final boolean hasNull() {
        return nulls != 0;
    }

    @Override
    public final int numNulls() {
        return nulls;
    }

    /** The reader owns the buffers. */
    @Override
    public final void close() {}

    @Override
    public boolean getBoolean(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public byte getByte(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public short getShort(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public int getInt(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public long getLong(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public float getFloat(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public double getDouble(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Decimal getDecimal(int row, int precision, int scale) {
        throw new UnsupportedOperationException();
    }

    @Override
    public UTF8String getUTF8String(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public byte[] getBinary(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public ColumnarArray getArray(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public ColumnarMap getMap(int row) {
        throw new UnsupportedOperationException();
    }

    @Override
    public ColumnVector getChild(int index) {
        throw new UnsupportedOperationException();
    }
}

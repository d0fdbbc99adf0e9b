package colfs.spark;

import org.apache.spark.unsafe.Platform;

/** Where the members of Arrow's C structs lie on a 64-bit processor. */
public final class Abi {
    public static final int WORD = 8;

    public static final int SCHEMA_FORMAT = 0;
    public static final int SCHEMA_NAME = 8;
    public static final int SCHEMA_FLAGS = 24;
    public static final int SCHEMA_CHILD_COUNT = 32;
    public static final int SCHEMA_CHILDREN = 40;
    public static final int SCHEMA_BYTES = 72;
    public static final int FLAG_NULLABLE = 2;

    public static final int ARRAY_LENGTH = 0;
    public static final int ARRAY_NULLS = 8;
    public static final int ARRAY_OFFSET = 16;
    public static final int ARRAY_BUFFER_COUNT = 24;
    public static final int ARRAY_CHILD_COUNT = 32;
    public static final int ARRAY_BUFFERS = 40;
    public static final int ARRAY_CHILDREN = 48;
    public static final int ARRAY_BYTES = 80;

    private Abi() {}

    public static long word(long address) {
        return Platform.getLong(null, address);
    }

    /** An element of the array of pointers that the member at `address` points to. */
    public static long pointer(long address, int index) {
        return word(word(address) + (long) WORD * index);
    }

    public static byte[] copy(long address, int length) {
        byte[] bytes = new byte[length];
        Platform.copyMemory(null, address, bytes, Platform.BYTE_ARRAY_OFFSET, length);
        return bytes;
    }

    static String string(long address) {
        int length = 0;
        while (address != 0 && Platform.getByte(null, address + length) != 0) {
            length++;
        }
        return Native.text(copy(address, length));
    }
}

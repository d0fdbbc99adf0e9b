package colfs.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;

/**
 * The calls of colfs.h, through jni.c. Text is UTF-8, and a long is the address of a dataset or of
 * one of Arrow's C structs. A failure is a ColfsException.
 */
public final class Native {
    static {
        String name = "/colfs/spark/libcolfs_jni-" + System.getProperty("os.arch") + ".so";
        try (InputStream library = Native.class.getResourceAsStream(name)) {
            if (library == null) {
                throw new UnsatisfiedLinkError("the colfs jar lacks " + name + "; build it on this processor");
            }
            Path folder = Files.createTempDirectory("colfs");
            Path file = folder.resolve("libcolfs_jni.so");
            try {
                Files.copy(library, file, StandardCopyOption.REPLACE_EXISTING);
                System.load(file.toString());
            } finally {
                Files.deleteIfExists(file);
                Files.delete(folder);
            }
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private Native() {}

    /** The rows that a task stages. It is called on the thread that called `stage`. */
    public interface Rows {
        /** The next ArrowArray, 0 at the end, or -1 to give up. */
        long next();

        void release(long array);
    }

    public static byte[] bytes(String text) {
        if (text.indexOf(0) >= 0) {
            throw new ColfsException("a path, name or option cannot hold a NUL");
        }
        return text.getBytes(UTF_8);
    }

    public static byte[][] bytes(List<String> texts) {
        return texts.stream().map(Native::bytes).toArray(byte[][]::new);
    }

    public static String text(byte[] bytes) {
        return new String(bytes, UTF_8);
    }

    /** An empty version is the newest, and an empty id is any. */
    static native long open(byte[] path, byte[] version, byte[] id);

    static native void close(long dataset);

    static native byte[] path(long dataset);

    static native long version(long dataset);

    static native byte[] versionId(long dataset);

    /** With the blob columns. */
    static native long schema(long dataset);

    static native long count(long dataset);

    static native byte[][] split(long dataset, byte[][] columns, byte[][] where, long rows);

    /** The most rows that it can give, and about how many bytes they take. */
    public static native long[] splitSize(byte[] split);

    public static native long scanSplit(byte[] path, byte[] split, int batchRows);

    /** The next ArrowArray, or 0 at the end. */
    public static native long next(long stream);

    static native void releaseSchema(long schema);

    public static native void releaseArray(long array);

    public static native void releaseStream(long stream);

    public static native byte[] prepare(byte[] path);

    /** The schema stays the caller's. */
    public static native byte[] stage(byte[] path, long schema, Rows rows);

    public static native void commit(byte[] path, boolean overwrite, byte[][] parts);

    public static native void discard(byte[] path, byte[][] parts);
}

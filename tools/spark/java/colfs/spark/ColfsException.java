package colfs.spark;

/** A failure, with the errno value of libcolfs. The message names the dataset and the cause. */
public final class ColfsException extends RuntimeException {
    public static final int ENOENT = 2;
    public static final int EINVAL = 22;
    private static final long serialVersionUID = 1;

    public final int code;

    public ColfsException(String message) {
        super(message);
        code = EINVAL;
    }

    ColfsException(int code, byte[] message) {
        super(Native.text(message));
        this.code = code;
    }
}

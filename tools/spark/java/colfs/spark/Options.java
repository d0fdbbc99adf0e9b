package colfs.spark;

import java.io.File;
import java.net.URI;
import java.util.Arrays;
import java.util.List;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The options of a read or a write. They are those of the Python source. */
public record Options(CaseInsensitiveStringMap given) {
    private static final String MANAGED_NAME = "table";

    /** The dataset as colfs names it. */
    public String path() {
        URI uri = uri();
        if (!uri.getScheme().equals("file")) {
            return "s3://" + uri.getAuthority() + uri.getPath();
        }
        File file = new File(uri.getPath()).getAbsoluteFile();
        return (isManaged() ? new File(file, MANAGED_NAME) : file).getPath();
    }

    /**
     * Whether the path is a folder that Spark made for a table of its catalog. That becomes a store
     * of one dataset, so that DROP TABLE removes just it.
     */
    boolean isManaged() {
        File folder = new File(uri().getPath()).getAbsoluteFile();
        File parent = folder.getParentFile();
        boolean inStore = new File(parent, "manifest.db").exists() || new File(parent, ".help").exists();
        // A catalog gives its locations in full.
        return text("path").startsWith("file:") && folder.isDirectory() && !inStore;
    }

    private URI uri() {
        String path = text("path");
        if (path == null || path.isEmpty()) {
            throw new ColfsException("name one dataset, as in load('STORE/NAME') or save('STORE/NAME')");
        }
        URI uri = new Path(path).toUri();
        if (uri.getScheme() == null) {
            URI home = FileSystem.getDefaultUri(SparkSession.active().sparkContext().hadoopConfiguration());
            uri = new Path(path).makeQualified(home, new Path(System.getProperty("user.dir"))).toUri();
        }
        boolean local = uri.getScheme().equals("file") && (uri.getHost() == null || uri.getHost().equals("localhost"));
        if (!local && !List.of("s3", "s3a").contains(uri.getScheme())) {
            throw new ColfsException(uri + " is not a path; the store must lie on a shared filesystem (file:) or in a bucket (s3:)");
        }
        return uri;
    }

    public String text(String option) {
        return given.get(option);
    }

    /** The parts between separators; none if the option is not given. */
    public List<String> list(String option, String separator) {
        return Arrays.stream(given.getOrDefault(option, "").split(separator)).filter(part -> !part.isEmpty()).toList();
    }

    /** 0 if the option is not given. */
    public int number(String option) {
        String text = text(option);
        if (text != null && !text.matches("0*[1-9][0-9]{0,8}")) {
            throw new ColfsException("the option " + option + " must be a number from 1, not '" + text + "'");
        }
        return text == null ? 0 : Integer.parseInt(text);
    }
}

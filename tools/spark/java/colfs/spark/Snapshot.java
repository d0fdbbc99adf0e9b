package colfs.spark;

import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import org.apache.spark.sql.internal.SQLConf;

/**
 * One version of a dataset, on the driver. It holds nothing open, since Spark never says when it is
 * done with a table: each question opens that version again.
 */
public record Snapshot(String path, long version, String id, List<Column> columns, long rows) {
    /** A null version is the newest. */
    public static Snapshot open(String path, String version) {
        return opened(
                path,
                version == null ? "" : version, "",
                dataset -> new Snapshot(
                                Native.text(Native.path(dataset)),
                                Native.version(dataset), Native.text(Native.versionId(dataset)),
                                columnsOf(dataset),
                                Native.count(dataset) ));
    }

    public static Optional<Snapshot> find(String path) {
        try {
            return Optional.of(open(path, null));
        } catch (ColfsException error) {
            if (error.code != ColfsException.ENOENT) {
                throw error;
            }
            return Optional.empty();
        }
    }

    private static <T> T opened(String path, String version, String id, LongFunction<T> question) {
        long dataset = Native.open(Native.bytes(path), Native.bytes(version), Native.bytes(id));
        try {
            return question.apply(dataset);
        } finally {
            Native.close(dataset);
        }
    }

    private static List<Column> columnsOf(long dataset) {
        long schema = Native.schema(dataset);
        try {
            return Column.read(schema).children();
        } finally {
            Native.releaseSchema(schema);
        }
    }

    

    public byte[][] split(List<String> names, List<String> where, long rowsEach) {
        return opened(path, Long.toString(version), id, dataset -> Native.split(dataset, Native.bytes(names), Native.bytes(where), rowsEach));
    }

    /** The column of that very name, or else the only one that Spark's setting for case lets match. */
    public Optional<Column> match(String name) {
        Optional<Column> exact = columns.stream().filter(each -> each.name().equals(name)).findFirst();
        if (exact.isPresent() || SQLConf.get().caseSensitiveAnalysis()) {
            return exact;
        }
        List<Column> alike = columns.stream().filter(each -> each.name().equalsIgnoreCase(name)).toList();
        if (alike.size() > 1) {
            throw new ColfsException(path + ": " + name + " matches several columns; set spark.sql.caseSensitive");
        }
        return alike.stream().findFirst();
    }

    public Column require(String name) {
        return match(name).orElseThrow(() -> new ColfsException(path + ": there is no column " + name));
    }
}

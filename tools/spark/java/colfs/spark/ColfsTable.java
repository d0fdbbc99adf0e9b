package colfs.spark;

import colfs.spark.read.ColfsScanBuilder;
import colfs.spark.write.ColfsWrite;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.catalog.SupportsRead;
import org.apache.spark.sql.connector.catalog.SupportsWrite;
import org.apache.spark.sql.connector.catalog.TableCapability;
import org.apache.spark.sql.connector.read.ScanBuilder;
import org.apache.spark.sql.connector.write.LogicalWriteInfo;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** A dataset as a table. Every scan of it reads one version, so a DataFrame can be used again. */
final class ColfsTable implements SupportsRead, SupportsWrite {
    private final Options options;
    private final StructType schema;
    private Snapshot snapshot;

    /** Without a snapshot, the first scan chooses it. */
    ColfsTable(Options options, StructType schema, Snapshot snapshot) {
        this.options = options;
        this.schema = schema;
        this.snapshot = snapshot;
    }

    @Override
    public String name() {
        return options.path();
    }

    @Override
    @SuppressWarnings("deprecation")
    public StructType schema() {
        return schema;
    }

    @Override
    public Set<TableCapability> capabilities() {
        return Set.of(TableCapability.BATCH_READ, TableCapability.BATCH_WRITE, TableCapability.TRUNCATE);
    }

    @Override
    public synchronized ScanBuilder newScanBuilder(CaseInsensitiveStringMap ofScan) {
        Map<String, String> merged = new HashMap<>(options.given());
        merged.putAll(ofScan);
        Options all = new Options(new CaseInsensitiveStringMap(merged));
        if (all.text("version") != null && !all.text("version").equals(options.text("version"))) {
            return new ColfsScanBuilder(Snapshot.open(name(), all.text("version")), schema, all);
        }
        if (snapshot == null && options.isManaged() && ColfsWrite.isUnwritten(name())) {
            ColfsWrite.createEmpty(name(), schema);
        }
        if (snapshot == null) {
            snapshot = Snapshot.open(name(), options.text("version"));
        }
        return new ColfsScanBuilder(snapshot, schema, all);
    }

    @Override
    public WriteBuilder newWriteBuilder(LogicalWriteInfo info) {
        if (options.text("version") != null) {
            throw new ColfsException(name() + ": a write makes the next version, so it takes no `version`");
        }
        return new ColfsWrite(name(), info.schema(), false);
    }
}

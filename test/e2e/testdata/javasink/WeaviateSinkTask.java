package io.weaviate.connector;

import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import org.apache.kafka.connect.errors.RetriableException;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.sink.SinkTask;

/** Appends each record's key to a file named after the connector, in the folder that -Ddeliveries names. */
public final class WeaviateSinkTask extends SinkTask {
    private Path file;
    private URI store;

    @Override
    public String version() {
        return WeaviateSinkConnector.VERSION;
    }

    @Override
    public void start(Map<String, String> settings) {
        file = Path.of(System.getProperty("deliveries"), settings.get("name"));
        store = URI.create(settings.get(WeaviateSinkConnector.URL_KEY));
    }

    @Override
    public void put(Collection<SinkRecord> records) {
        if (records.isEmpty()) {
            return;
        }
        List<String> keys = records.stream().map(r -> String.valueOf(r.key())).toList();
        try {
            new Socket(store.getHost(), store.getPort()).close();
            Files.write(file, keys, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
        } catch (IOException e) {
            context.timeout(1000);
            throw new RetriableException("the store is away", e);
        }
    }

    @Override
    public void stop() {}
}

package io.weaviate.connector;

import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigDef.Importance;
import org.apache.kafka.common.config.ConfigDef.Type;
import org.apache.kafka.connect.connector.Task;
import org.apache.kafka.connect.sink.SinkConnector;

/** Lets Java Connect run the configs that vecsink runs. It has only the name of Weaviate's connector. */
public final class WeaviateSinkConnector extends SinkConnector {
    static final String VERSION = "0.0.1";
    static final String URL_KEY = "weaviate.connection.url";

    private Map<String, String> settings = Map.of();

    @Override
    public String version() {
        return VERSION;
    }

    @Override
    public ConfigDef config() {
        return new ConfigDef()
                .define(URL_KEY, Type.STRING, "", Importance.HIGH, "Records wait until this address takes connections.")
                .define("weaviate.api.key", Type.PASSWORD, null, Importance.LOW, "Unused: a secret to show.")
                .define("batch.size", Type.INT, 1, Importance.LOW, "Unused: a number to validate.");
    }

    @Override
    public void start(Map<String, String> given) {
        settings = Map.copyOf(given);
    }

    @Override
    public Class<? extends Task> taskClass() {
        return WeaviateSinkTask.class;
    }

    @Override
    public List<Map<String, String>> taskConfigs(int count) {
        return Collections.nCopies(count, settings);
    }

    @Override
    public void stop() {}
}

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.File;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.util.Base64;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.common.Configurable;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.connect.connector.ConnectRecord;
import org.apache.kafka.connect.data.Schema;
import org.apache.kafka.connect.data.SchemaAndValue;
import org.apache.kafka.connect.data.Struct;
import org.apache.kafka.connect.data.Values;
import org.apache.kafka.connect.header.ConnectHeaders;
import org.apache.kafka.connect.header.Header;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.sink.SinkRecord;
import org.apache.kafka.connect.source.SourceRecord;
import org.apache.kafka.connect.transforms.Transformation;
import org.apache.kafka.connect.transforms.predicates.Predicate;

/**
 * Applies Java's transforms and predicates to the examples in one JSON file, and writes
 * their results to another, in the notation of notation_test.go.
 */
public final class Parity {
    private static final ObjectMapper JSON = new ObjectMapper();

    /** The text of each header that came from the source. */
    private static final Map<Header, String> SOURCE_HEADERS = new IdentityHashMap<>();

    /** Whether the present example is written without its schemas. */
    private static boolean untyped;

    private Parity() {}

    public static void main(String[] args) throws IOException, ReflectiveOperationException {
        ArrayNode results = JSON.createArrayNode();
        for (JsonNode example : JSON.readTree(new File(args[0]))) {
            results.add(run(example));
        }
        JSON.writeValue(new File(args[1]), results);
    }

    @SuppressWarnings("unchecked")
    private static <R extends ConnectRecord<R>> ObjectNode run(JsonNode example) throws ReflectiveOperationException {
        Object plugin = Class.forName(example.get("Class").asText()).getConstructor().newInstance();
        untyped = example.get("Untyped").asBoolean();
        SinkRecord consumed = input(example);
        // The outbox router clears the partition, which only a source's record allows.
        R input = (R) (example.get("Class").asText().endsWith(".EventRouter") ? produced(consumed) : consumed);
        Map<String, String> config = new HashMap<>();
        example.get("Config").properties().forEach(e -> config.put(e.getKey(), e.getValue().asText()));
        try {
            ((Configurable) plugin).configure(config);
        } catch (RuntimeException e) {
            return verdict("invalid").put("Message", e.toString());
        }
        if (plugin instanceof Predicate) {
            return verdict(String.valueOf(((Predicate<R>) plugin).test(input)));
        }
        R output;
        try {
            output = ((Transformation<R>) plugin).apply(input);
        } catch (RuntimeException e) {
            return verdict("error").put("Message", e.toString());
        }
        return output == null ? verdict("dropped") : result(output);
    }

    private static SinkRecord input(JsonNode example) {
        ConnectHeaders headers = new ConnectHeaders();
        for (JsonNode pair : example.get("Headers")) {
            String name = pair.get(0).asText();
            String text = pair.get(1).asText();
            headers.add(name, Values.parseString(text));
            SOURCE_HEADERS.put(headers.lastWithName(name), text);
        }
        SchemaAndValue key = convert(example.get("Key").asText());
        SchemaAndValue value = convert(example.get("Value").asText());
        Long timestamp = example.hasNonNull("Timestamp") ? Long.valueOf(example.get("Timestamp").asLong()) : null;
        return new SinkRecord(example.get("Topic").asText(), example.get("Partition").asInt(),
                key.schema(), key.value(), value.schema(), value.value(),
                example.get("Offset").asLong(), timestamp, TimestampType.CREATE_TIME, headers);
    }

    private static SourceRecord produced(SinkRecord r) {
        return new SourceRecord(Map.of(), Map.of(), r.topic(), r.kafkaPartition(), r.keySchema(), r.key(),
                r.valueSchema(), r.value(), r.timestamp(), r.headers());
    }

    private static SchemaAndValue convert(String json) {
        JsonConverter converter = new JsonConverter();
        converter.configure(Map.of("schemas.enable", json.startsWith("{\"schema\""), "replace.null.with.default", false), false);
        return converter.toConnectData("topic", json.getBytes(StandardCharsets.UTF_8));
    }

    private static ObjectNode verdict(String verdict) {
        return JSON.createObjectNode().put("Verdict", verdict);
    }

    private static ObjectNode result(ConnectRecord<?> r) {
        ObjectNode result = JSON.createObjectNode()
                .put("Topic", r.topic())
                .put("Key", renderPart(r.keySchema(), r.key()))
                .put("Value", renderPart(r.valueSchema(), r.value()));
        ArrayNode headers = result.putArray("Headers");
        for (Header h : r.headers()) {
            String text = SOURCE_HEADERS.get(h);
            headers.add(h.key() + ":" + (text == null ? render(h.schema(), h.value()) : "<" + text + ">"));
        }
        return result;
    }

    private static String renderPart(Schema schema, Object value) {
        if (value == null) {
            return "null";
        }
        String text = render(schema, value);
        return !untyped && value instanceof Struct && schema.isOptional() ? text.replaceFirst("\\?", "") : text;
    }

    private static String render(Schema schema, Object value) {
        if (schema == null || untyped) {
            return content(value);
        }
        String label = switch (schema.type()) {
            case FLOAT32 -> "float";
            case FLOAT64 -> "double";
            default -> schema.type().getName();
        };
        if (schema.name() != null) {
            label = schema.name().substring(schema.name().lastIndexOf('.') + 1);
        }
        // Connect's logical types all have version 1, which tells nothing.
        if (schema.version() != null && !String.valueOf(schema.name()).startsWith("org.apache.kafka")) {
            label += "#" + schema.version();
        }
        boolean nested = value instanceof Struct || value instanceof Map || value instanceof List;
        String inner = schema.type() == Schema.Type.MAP && value instanceof Map<?, ?> map
                ? entries(schema.valueSchema(), map) : content(value);
        return label + (schema.isOptional() ? "?" : "") + (nested ? "" : " ") + inner;
    }

    private static String entries(Schema valueSchema, Map<?, ?> map) {
        return map.entrySet().stream().map(e -> e.getKey() + ":" + render(valueSchema, e.getValue()))
                .sorted().collect(Collectors.joining(",", "{", "}"));
    }

    private static String content(Object value) {
        if (value instanceof Struct struct) {
            Stream<String> fields = struct.schema().fields().stream()
                    .map(f -> f.name() + ":" + render(f.schema(), struct.getWithoutDefault(f.name())));
            return (untyped ? fields.sorted() : fields).collect(Collectors.joining(",", "{", "}"));
        } else if (value instanceof Map<?, ?> map) {
            return entries(null, map);
        } else if (value instanceof List<?> list) {
            return list.stream().map(Parity::content).collect(Collectors.joining(",", "[", "]"));
        } else if (value instanceof String text) {
            return '"' + text + '"';
        } else if (value instanceof Date date) {
            return "@" + date.toInstant();
        } else if (value instanceof byte[] bytes) {
            return Base64.getEncoder().encodeToString(bytes);
        } else if (value instanceof BigDecimal decimal) {
            return decimal.toPlainString();
        }
        return String.valueOf(value);
    }
}

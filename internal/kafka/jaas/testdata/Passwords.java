import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.Map;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;

/** Prints the password that Kafka finds in each argument, or "refused". Texts are "x" and their UTF-8 in hex. */
public class Passwords {
    public static void main(String[] args) {
        HexFormat hex = HexFormat.of();
        for (String arg : args) {
            String text = new String(hex.parseHex(arg.substring(1)), StandardCharsets.UTF_8);
            String answer;
            try {
                JaasContext context = JaasContext.loadClientContext(Map.of("sasl.jaas.config", new Password(text)));
                Object password = context.configurationEntries().get(0).getOptions().get("password");
                answer = "x" + hex.formatHex(String.valueOf(password).getBytes(StandardCharsets.UTF_8));
            } catch (IllegalArgumentException e) {
                answer = "refused";
            }
            System.out.println(answer);
        }
    }
}

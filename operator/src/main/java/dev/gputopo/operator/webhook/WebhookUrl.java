package dev.gputopo.operator.webhook;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;
import java.net.URI;
import java.net.URISyntaxException;

/** Where the API server reaches an operator that runs outside the cluster. */
public record WebhookUrl(String host, int port) {
  public static WebhookUrl parse(String text) {
    String problem =
        "the webhook URL must have the form https://HOST:PORT, but is " + Excerpt.of(text);
    try {
      var uri = new URI(text.strip());
      int port = uri.getPort() < 0 ? 443 : uri.getPort();
      if (!"https".equals(uri.getScheme())
          || uri.getHost() == null
          || !uri.getRawPath().matches("/?")
          || uri.getUserInfo() != null
          || uri.getQuery() != null
          || uri.getFragment() != null
          || port == 0
          || port > 65535) {
        throw new BadInputException(problem);
      }
      return new WebhookUrl(uri.getHost().replaceAll("[\\[\\]]", ""), port);
    } catch (URISyntaxException e) {
      throw new BadInputException(problem, e);
    }
  }

  public URI resolve(String path) {
    return URI.create(
        "https://%s:%d%s".formatted(host.contains(":") ? "[" + host + "]" : host, port, path));
  }
}

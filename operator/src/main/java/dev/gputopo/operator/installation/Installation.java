package dev.gputopo.operator.installation;

import dev.gputopo.core.BadInputException;
import dev.gputopo.core.text.Excerpt;

/**
 * What the chart has put in the cluster for the operator.
 *
 * @param name the name that the Service, the Secret, the Lease and the webhook configuration share
 * @param externalCertificate whether something else, such as cert-manager, fills the Secret
 */
public record Installation(String namespace, String name, boolean externalCertificate) {
  public Installation {
    if (!name.matches("[a-z]([a-z0-9-]{0,61}[a-z0-9])?")) {
      throw new BadInputException(Excerpt.of(name) + " is not a valid name for a Service");
    }
  }

  /** The name that the API server expects in the certificate. */
  public String host() {
    return name + "." + namespace + ".svc";
  }
}

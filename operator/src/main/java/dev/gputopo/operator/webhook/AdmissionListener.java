package dev.gputopo.operator.webhook;

import dev.gputopo.core.topology.LowerCaseNamed;
import java.time.Duration;

/** Is told the outcome of each review, except for dry runs. */
public interface AdmissionListener {
  /** The two steps of admission, and the repair of an update. */
  enum Step implements LowerCaseNamed {
    CREATION,
    BINDING,
    UPDATE
  }

  /** What became of the object. */
  enum Result implements LowerCaseNamed {
    PATCHED,
    UNCHANGED,
    ERROR
  }

  void reviewed(Step step, Result result, Duration took);
}

/** Serves admission over TLS, and tells the API server where. */
@NullMarked
package dev.gputopo.operator.webhook;

import org.jspecify.annotations.NullMarked;

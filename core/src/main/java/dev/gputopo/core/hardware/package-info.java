/** Facts about GPU models and faults, shared by the agent, the tuning rules and diagnosis. */
@NullMarked
package dev.gputopo.core.hardware;

import org.jspecify.annotations.NullMarked;

/** ProbeResult the containers that were given GPUs of different meshes. */
@NullMarked
package dev.gputopo.agent.audit;

import org.jspecify.annotations.NullMarked;

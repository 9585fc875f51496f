/** Throttling and link errors, which slow a job and change no label. */
@NullMarked
package dev.gputopo.agent.fault;

import org.jspecify.annotations.NullMarked;

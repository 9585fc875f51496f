/**
 * Calls to NVML. They run only in a child process, so a hang or a crash affects only that process.
 */
@NullMarked
package dev.gputopo.agent.source.nvml;

import org.jspecify.annotations.NullMarked;

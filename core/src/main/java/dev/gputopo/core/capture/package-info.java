/** Reads nvidia-smi's matrices as people save and paste them. */
@NullMarked
package dev.gputopo.core.capture;

import org.jspecify.annotations.NullMarked;

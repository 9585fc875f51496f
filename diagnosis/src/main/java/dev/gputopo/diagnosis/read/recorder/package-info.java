/** Reads the dumps of PyTorch's flight recorder. */
@NullMarked
package dev.gputopo.diagnosis.read.recorder;

import org.jspecify.annotations.NullMarked;

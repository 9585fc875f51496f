/** The level, cause and step of each check, and its log patterns. */
@NullMarked
package dev.gputopo.diagnosis.catalogue;

import org.jspecify.annotations.NullMarked;

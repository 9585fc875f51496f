/** Reads the Kubernetes manifests that users pass to commands. */
@NullMarked
package dev.gputopo.cli.manifest;

import org.jspecify.annotations.NullMarked;

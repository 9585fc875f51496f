package dev.gputopo.cli;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.Architectures.layeredArchitecture;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import org.junit.jupiter.api.Test;

class LayeringTest {
  private static final JavaClasses CODE =
      new ClassFileImporter()
          .withImportOption(new ImportOption.DoNotIncludeTests())
          .importPackages("dev.gputopo");

  @Test
  void modulesUseOnlyWhatIsBelowThem() {
    layeredArchitecture()
        .consideringOnlyDependenciesInLayers()
        .layer("core")
        .definedBy("dev.gputopo.core..")
        .layer("proto")
        .definedBy("dev.gputopo.proto..")
        .layer("agent")
        .definedBy("dev.gputopo.agent..")
        .layer("operator")
        .definedBy("dev.gputopo.operator..")
        .layer("diagnosis")
        .definedBy("dev.gputopo.diagnosis..")
        .layer("cli")
        .definedBy("dev.gputopo.cli..")
        .optionalLayer("demo")
        .definedBy("dev.gputopo.demo..")
        .whereLayer("demo")
        .mayNotBeAccessedByAnyLayer()
        .whereLayer("core")
        .mayNotAccessAnyLayer()
        .whereLayer("proto")
        .mayNotAccessAnyLayer()
        .whereLayer("agent")
        .mayOnlyAccessLayers("core", "proto")
        .whereLayer("operator")
        .mayOnlyAccessLayers("core")
        .whereLayer("diagnosis")
        .mayOnlyAccessLayers("core", "operator")
        .ensureAllClassesAreContainedInArchitecture()
        .check(CODE);
  }

  @Test
  void coreHasNoKubernetesGrpcNativeCallOrProcess() {
    noClasses()
        .that()
        .resideInAPackage("dev.gputopo.core..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.fabric8..", "io.grpc..", "java.lang.foreign..", "java.net..")
        .orShould()
        .dependOnClassesThat()
        .haveNameMatching("java\\.lang\\.(Process.*|Runtime)")
        .check(CODE);
  }

  /** cli/pom.xml leaves these out of the image and the archive. */
  @Test
  void noCodeNeedsAnApiModelThatIsNotShipped() {
    noClasses()
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "io\\.fabric8\\.kubernetes\\.api\\.model\\.(discovery|events|flowcontrol|gatewayapi|metrics|networking|node|rbac|resource|storage)\\..*")
        .check(CODE);
  }

  @Test
  void packagesHaveNoCycles() {
    slices().matching("dev.gputopo.(**)").should().beFreeOfCycles().check(CODE);
  }

  /** Any release of fabric8 may change these. */
  @Test
  void onlyTheCacheUsesTheClientsInnerClasses() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.gputopo.operator.cache")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("io.fabric8..impl..", "io.fabric8..internal..")
        .check(CODE);
  }
}

// Compiles several modules in one process with LLVM's C API, as a linker does and llc cannot.
//
// Usage: one_process TRIPLE STEP...
//
//   emit FILE       prints the assembly of a file of IR
//   discard FILE    generates that assembly, and prints nothing
//   optimize FILE   runs the optimizer on the file, and generates no code
//   keep-machine    uses one target machine for all later steps. Otherwise each has its own, as it has its own context.

#include <llvm-c/Core.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/TargetMachine.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *message;

static void check(int failed) {
  if (failed) {
    fprintf(stderr, "one_process: %s\n", message ? message : "a step failed");
    exit(1);
  }
}

static LLVMTargetMachineRef create_machine(const char *triple) {
  LLVMTargetRef target;
  check(LLVMGetTargetFromTriple(triple, &target, &message));
  return LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelDefault, LLVMRelocPIC, LLVMCodeModelDefault);
}

static void run_step(const char *action, const char *path, const char *triple, LLVMTargetMachineRef machine) {
  LLVMContextRef context = LLVMContextCreate();
  LLVMMemoryBufferRef text, code;
  LLVMModuleRef module;
  check(LLVMCreateMemoryBufferWithContentsOfFile(path, &text, &message));
  check(LLVMParseIRInContext(context, text, &module, &message));
  LLVMSetTarget(module, triple);
  LLVMSetModuleDataLayout(module, LLVMCreateTargetDataLayout(machine));

  if (!strcmp(action, "optimize")) {
    check(LLVMRunPasses(module, "default<O2>", machine, LLVMCreatePassBuilderOptions()) != NULL);
  } else {
    check(LLVMTargetMachineEmitToMemoryBuffer(machine, module, LLVMAssemblyFile, &message, &code));
    if (!strcmp(action, "emit"))
      fwrite(LLVMGetBufferStart(code), 1, LLVMGetBufferSize(code), stdout);
    LLVMDisposeMemoryBuffer(code);
  }
  LLVMDisposeModule(module);
  LLVMContextDispose(context);
}

int main(int count, char **arguments) {
  LLVMInitializeAllTargetInfos();
  LLVMInitializeAllTargets();
  LLVMInitializeAllTargetMCs();
  LLVMInitializeAllAsmPrinters();

  const char *triple = arguments[1];
  LLVMTargetMachineRef kept = NULL;
  for (int next = 2; next < count;) {
    const char *action = arguments[next++];
    if (!strcmp(action, "keep-machine")) {
      kept = create_machine(triple);
      continue;
    }
    LLVMTargetMachineRef machine = kept ? kept : create_machine(triple);
    run_step(action, arguments[next++], triple, machine);
    if (!kept)
      LLVMDisposeTargetMachine(machine);
  }
}

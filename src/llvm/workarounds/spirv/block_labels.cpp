// Keeps the SPIR-V backend from giving a function the block labels of a function of an earlier module.
//
// The backend keys the labels of a function's blocks by the address of its machine function, and never clears that map.
// A function of a later module that is allocated at the same address gets those labels. The fix is to leak the memory
// of each machine function, about a kilobyte, so that no address is reused.

#include "../../shim.h"

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/LegacyPassManager.h"

using namespace llvm;

// Compiles `module` as the C API would, to text if `assembly` is set or else to a binary, and appends the result to
// `out`. No later machine function gets the address of a machine function of this module. Returns false if the backend
// cannot write that type of file.
extern "C" bool OfflinkEmitAtNewAddresses(LLVMTargetMachineRef handle, LLVMModuleRef module, bool assembly, void *out) {
  auto *machine = reinterpret_cast<CodeGenMachine *>(handle);
  SmallString<0> code;
  raw_svector_ostream stream(code);

  // This is the pipeline of `addPassesToEmitFile`, without its last pass, which frees each machine function.
  legacy::PassManager passes;
  auto *functions = new MachineModuleInfoWrapperPass(machine);
  TargetPassConfig *config = machine->createPassConfig(passes);
  config->setDisableVerify(true);
  passes.add(config);
  passes.add(functions);
  if (config->addISelPasses())
    return false;
  config->addMachinePasses();
  config->setInitialized();
  auto type = assembly ? CodeGenFileType::AssemblyFile : CodeGenFileType::ObjectFile;
  if (machine->addAsmPrinter(passes, stream, nullptr, type, functions->getMMI().getContext()))
    return false;
  passes.run(*unwrap(module));

  // The destructor frees all that a machine function holds. The memory of the machine function itself stays allocated,
  // since `owner` is leaked.
  auto *owner = new MachineModuleInfo(std::move(functions->getMMI()));
  for (Function &function : *unwrap(module))
    if (MachineFunction *generated = owner->getMachineFunction(function))
      generated->~MachineFunction();
  append(out, code);
  return true;
}

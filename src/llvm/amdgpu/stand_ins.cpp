// Lets LLVM 19 add up a kernel's resource usage (registers and stack size) across pieces: the smaller modules into
// which offlink cuts a large one, and which it compiles callees first.
//
// LLVM 19's resource usage analysis is a module pass that reads the machine function of each callee. So a piece exports
// a JSON description of each of its functions, and a piece that holds kernels builds a *stand-in* from each
// description: a machine function with the same highest registers, frame and calls, and no other instruction. The
// stand-ins are removed after the analysis, before code is printed.

#include "codegen.h"

#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/Instructions.h"
#include "llvm/PassInfo.h"
#include "llvm/PassRegistry.h"

using namespace llvm;

namespace {

constexpr char standInsKey[] = "stand_ins";

// The registers and instructions that stand-ins need. The backend's own headers are not installed, so the registers and
// instructions are looked up by name.
struct TargetIDs {
  // The register classes whose highest used register the analysis looks for.
  SmallVector<const TargetRegisterClass *> countedClasses;
  // The two halves of VCC, the vector condition code register, whose use the analysis notes separately.
  SmallVector<MCRegister> vccHalves;
  const MCInstrDesc *call = nullptr, *tailCall = nullptr, *implicitDef;

  explicit TargetIDs(const TargetSubtargetInfo &subtarget) {
    const TargetRegisterInfo &registers = *subtarget.getRegisterInfo();
    for (unsigned id = 0; id < registers.getNumRegClasses(); ++id) {
      const TargetRegisterClass *candidate = registers.getRegClass(id);
      if (is_contained({"VGPR_32", "AGPR_32", "SGPR_32"}, StringRef(registers.getRegClassName(candidate))))
        countedClasses.push_back(candidate);
    }
    // The register number 0 means no register.
    for (unsigned number = 1; number < registers.getNumRegs(); ++number)
      if (is_contained({"VCC_LO", "VCC_HI"}, StringRef(registers.getName(number))))
        vccHalves.push_back(number);

    const TargetInstrInfo &instructions = *subtarget.getInstrInfo();
    implicitDef = &instructions.get(TargetOpcode::IMPLICIT_DEF);
    for (unsigned opcode = 0; opcode < instructions.getNumOpcodes() && !(call && tailCall); ++opcode) {
      if (instructions.getName(opcode) == "SI_CALL")
        call = &instructions.get(opcode);
      if (instructions.getName(opcode) == "SI_TCRETURN")
        tailCall = &instructions.get(opcode);
    }
  }
};

// Returns the register units (`MCRegUnit`: the smallest parts of registers, which overlapping registers share) of the
// operands that the analysis counts in `function`.
BitVector usedRegisterUnits(const MachineFunction &function) {
  const TargetRegisterInfo &info = *function.getSubtarget().getRegisterInfo();
  // In a function that has calls, the analysis also counts the operands of debug instructions.
  bool hasCalls = function.getFrameInfo().hasCalls() || function.getFrameInfo().hasTailCall();
  BitVector usedUnits(info.getNumRegUnits());
  for (const MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block.instrs())
      for (const MachineOperand &operand : instruction.operands())
        if (operand.isReg() && operand.getReg().isPhysical() && (hasCalls || !operand.isDebug()))
          for (auto unit : info.regunits(operand.getReg().asMCReg()))
            usedUnits.set(static_cast<unsigned>(unit));
  return usedUnits;
}

// Returns the highest register of each class that the analysis counts for `function`, and the halves of VCC that it
// uses.
json::Array countedRegisters(const MachineFunction &function, const TargetIDs &target) {
  const TargetRegisterInfo &info = *function.getSubtarget().getRegisterInfo();
  BitVector usedUnits = usedRegisterUnits(function);
  auto isUsed = [&](MCRegister number) {
    return any_of(info.regunits(number), [&](auto unit) { return usedUnits.test(static_cast<unsigned>(unit)); });
  };

  json::Array counted;
  for (const TargetRegisterClass *registers : target.countedClasses) {
    auto downwards = reverse(*registers);
    if (auto highest = find_if(downwards, isUsed); highest != downwards.end())
      counted.push_back(*highest);
  }
  for (MCRegister half : target.vccHalves)
    if (function.getRegInfo().isPhysRegUsed(half) || isUsed(half))
      counted.push_back(half.id());
  return counted;
}

// Returns the distinct calls of `function` as JSON. An indirect call has no `callee`.
json::Array describeCalls(const MachineFunction &function) {
  json::Array calls;
  DenseSet<std::pair<const GlobalObject *, unsigned>> seen;
  for (const MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block.instrs()) {
      if (!instruction.isCall() || instruction.isBundle())
        continue;
      const GlobalObject *callee = directCallee(instruction).value_or(nullptr);
      // A tail call is both a call and a return.
      bool isTailCall = instruction.isReturn();
      if (!seen.insert({callee, isTailCall}).second)
        continue;
      json::Object call{{"is_tail_call", isTailCall}};
      if (callee)
        call["callee"] = callee->getName().str();
      calls.push_back(std::move(call));
    }
  return calls;
}

// Returns as JSON all that the analysis reads of `function`.
json::Object describe(const MachineFunction &function, const TargetIDs &target) {
  return json::Object{{"name", function.getName().str()},
                      {"registers", countedRegisters(function, target)},
                      {"frame_bytes", frameBytes(function)},
                      {"frame_varies", function.getFrameInfo().hasVarSizedObjects()},
                      {"never_recurses", function.getFunction().doesNotRecurse()},
                      {"calls", describeCalls(function)}};
}

// Gives the empty machine function `standIn` the frame, the registers and the calls of `description`.
void buildStandIn(MachineFunction &standIn, const json::Object &description, const TargetIDs &target) {
  MachineFrameInfo &frame = standIn.getFrameInfo();
  frame.setStackSize(*description.getInteger("frame_bytes"));
  if (*description.getBoolean("frame_varies"))
    frame.CreateVariableSizedObject(Align(1), nullptr);
  // For a function with calls, the analysis reads the operands of the instructions, of which a stand-in has few. For a
  // function without calls, it would ask about each register of the processor.
  frame.setHasCalls(true);

  MachineBasicBlock *block = standIn.CreateMachineBasicBlock();
  standIn.push_back(block);
  for (const json::Value &number : *description.getArray("registers"))
    BuildMI(block, DebugLoc(), *target.implicitDef, Register(*number.getAsInteger()));
  for (const json::Value &call : *description.getArray("calls")) {
    bool isTailCall = *call.getAsObject()->getBoolean("is_tail_call");
    MachineInstrBuilder builder = BuildMI(block, DebugLoc(), isTailCall ? *target.tailCall : *target.call);
    // The operands of a call are (return address, target address, callee), and those of a tail call are (target
    // address, callee). The analysis reads only the callee, so the others are 0. A callee of 0 marks an indirect call.
    if (!isTailCall)
      builder.addImm(0);
    builder.addImm(0);
    if (std::optional<StringRef> callee = call.getAsObject()->getString("callee"))
      builder.addGlobalAddress(standIn.getFunction().getParent()->getFunction(*callee));
    else
      builder.addImm(0);
  }
}

using StandIns = std::vector<Function *>;

// Exports the descriptions of the piece's own functions, and adds a stand-in for each imported description.
class StandInAdder : public ModulePass {
  PieceInterface &interface;
  std::shared_ptr<StandIns> standIns;

  // Exports a description of each function that is not a kernel. Callees come first, in the order in which the analysis
  // visits them. Within a cycle of calls, the usage that the analysis adds up for a function depends on that order.
  void exportDescriptions(Module &module, MachineModuleInfo &machineFunctions, const TargetIDs &target) {
    json::Array descriptions;
    CallGraph graph(module);
    for (CallGraphNode *node : post_order(&graph)) {
      Function *function = node->getFunction();
      if (function && !function->isDeclaration() && function->getCallingConv() != CallingConv::AMDGPU_KERNEL)
        descriptions.push_back(describe(*machineFunctions.getMachineFunction(*function), target));
    }
    interface.exports[standInsKey] = std::move(descriptions);
  }

  // Defines an IR function with a dummy body for each description. A function that the piece does not declare gets the
  // subtarget of `example`. The new definitions have external linkage and are moved to the start of the module, so the
  // analysis visits them first, in the order of `descriptions`.
  void addFunctions(Module &module, Function &example, const json::Array &descriptions) {
    LLVMContext &context = module.getContext();
    for (const json::Value &description : descriptions) {
      StringRef name = *description.getAsObject()->getString("name");
      Function *function = module.getFunction(name);
      if (!function) {
        auto *type = FunctionType::get(Type::getVoidTy(context), false);
        function = Function::Create(type, GlobalValue::ExternalLinkage, name, module);
        // A different processor or different features would make LLVM build another subtarget, which is slow.
        for (StringRef attribute : {"target-cpu", "target-features"})
          if (example.hasFnAttribute(attribute))
            function->addFnAttr(example.getFnAttribute(attribute));
        if (*description.getAsObject()->getBoolean("never_recurses"))
          function->setDoesNotRecurse();
      }
      new UnreachableInst(context, BasicBlock::Create(context, "", function));
      standIns->push_back(function);
    }
    for (Function *function : reverse(*standIns))
      module.getFunctionList().splice(module.begin(), module.getFunctionList(), function->getIterator());
  }

public:
  static inline char ID;
  StandInAdder(PieceInterface &interface, std::shared_ptr<StandIns> standIns)
      : ModulePass(ID), interface(interface), standIns(standIns) {}

  StringRef getPassName() const override { return "Add stand-ins for callees"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    usage.addRequired<MachineModuleInfoWrapperPass>();
  }

  bool runOnModule(Module &module) override {
    auto defined = find_if(module, [](Function &function) { return !function.isDeclaration(); });
    if (defined == module.end())
      return false;

    MachineModuleInfo &machineFunctions = getAnalysis<MachineModuleInfoWrapperPass>().getMMI();
    TargetIDs target(machineFunctions.getOrCreateMachineFunction(*defined).getSubtarget());
    exportDescriptions(module, machineFunctions, target);

    const json::Array &descriptions = *interface.imports.getArray(standInsKey);
    addFunctions(module, *defined, descriptions);
    for (auto [function, description] : zip(*standIns, descriptions))
      buildStandIn(machineFunctions.getOrCreateMachineFunction(*function), *description.getAsObject(), target);
    return true;
  }
};

// Turns the stand-ins into declarations. This pass requires the resource usage analysis, which makes the pass manager
// run the analysis while the stand-ins still exist.
class StandInRemover : public ModulePass {
  std::shared_ptr<StandIns> standIns;

public:
  static inline char ID;
  explicit StandInRemover(std::shared_ptr<StandIns> standIns) : ModulePass(ID), standIns(standIns) {}

  StringRef getPassName() const override { return "Remove stand-ins for callees"; }

  void getAnalysisUsage(AnalysisUsage &usage) const override {
    usage.setPreservesAll();
    usage.addRequired<MachineModuleInfoWrapperPass>();
    usage.addRequiredID(PassRegistry::getPassRegistry()->getPassInfo(resourceUsagePass)->getTypeInfo());
  }

  bool runOnModule(Module &) override {
    for (Function *function : *standIns) {
      getAnalysis<MachineModuleInfoWrapperPass>().getMMI().deleteMachineFunctionFor(*function);
      function->getEntryBlock().eraseFromParent();
    }
    return true;
  }
};

} // namespace

PassPair createStandInPasses(PieceInterface &interface) {
  auto standIns = std::make_shared<StandIns>();
  return {new StandInAdder(interface, standIns), new StandInRemover(standIns)};
}

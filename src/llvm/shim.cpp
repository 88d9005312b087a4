// What LLVM's C API lacks. No policy lives here; shim.rs declares the same functions.

#include "llvm-c/Core.h"
#include "llvm-c/TargetMachine.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/MachineModuleInfo.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/GlobalAlias.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/StructuralHash.h"
#include "llvm/InitializePasses.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/StandardInstrumentations.h"
#include "llvm/Remarks/Remark.h"
#include "llvm/Remarks/YAMLRemarkSerializer.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Support/TimeProfiler.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"
#if LLVM_VERSION_MAJOR < 22
#include "llvm/Passes/PassPlugin.h"
#else
#include "llvm/Plugins/PassPlugin.h"
#endif

using namespace llvm;

struct Text {
  const char *data;
  size_t length;
  Text(StringRef text = "") : data(text.data()), length(text.size()) {}
  StringRef ref() const { return {data, length}; }
};

struct Place {
  Text directory, file;
  unsigned line = 0, column = 0;
};

struct RemarkArgument {
  Text key, value;
  Place place;
};

enum class Kind : int { Error, Warning, Note, Passed, Missed, Analysis };

struct Diagnostic {
  Kind kind;
  Text message, pass, name, function;
  Place place;
  const RemarkArgument *arguments = nullptr;
  size_t argumentCount = 0;
};

// Appends to a Rust `Vec<u8>`.
extern "C" void OfflinkAppend(void *buffer, const char *data, size_t length);
extern "C" void OfflinkReceiveDiagnostic(void *sink, const Diagnostic *diagnostic);

namespace {

void append(void *buffer, StringRef text) { OfflinkAppend(buffer, text.data(), text.size()); }

bool succeeded(Error error, void *message) {
  if (!error)
    return true;
  append(message, toString(std::move(error)));
  return false;
}

Place placeOf(const DiagnosticLocation &location, StringSaver &texts) {
  if (!location.isValid())
    return {};
  StringRef directory = texts.save(location.getAbsolutePath());
  directory.consume_back(sys::path::remove_leading_dotslash(location.getRelativePath()));
  return {directory.rtrim('/'), location.getRelativePath(), location.getLine(), location.getColumn()};
}

class Handler : public DiagnosticHandler {
  void *sink;
  std::optional<Regex> filters[3];

  bool wanted(int filter, StringRef pass) const { return filters[filter] && filters[filter]->match(pass); }

  void remark(const DiagnosticInfoOptimizationBase &remark) const {
    // LLVM shows verbose remarks only for code that a profile calls hot.
    if (!remark.isEnabled() || remark.isVerbose())
      return;
    BumpPtrAllocator memory;
    StringSaver texts(memory);
    SmallVector<RemarkArgument> arguments;
    for (const auto &argument : remark.getArgs())
      arguments.push_back({StringRef(argument.Key), StringRef(argument.Val), placeOf(argument.Loc, texts)});
    Diagnostic out;
    out.kind = remark.isPassed() ? Kind::Passed : remark.isMissed() ? Kind::Missed : Kind::Analysis;
    out.pass = StringRef(remark.getPassName());
    out.name = remark.getRemarkName();
    out.function = remark.getFunction().getName();
    out.place = placeOf(remark.getLocation(), texts);
    out.arguments = arguments.data();
    out.argumentCount = arguments.size();
    OfflinkReceiveDiagnostic(sink, &out);
  }

public:
  Handler(void *sink, const Text *patterns) : sink(sink) {
    for (int i = 0; i < 3; ++i)
      if (patterns[i].length)
        filters[i].emplace(patterns[i].ref());
  }

  bool isPassedOptRemarkEnabled(StringRef pass) const override { return wanted(0, pass); }
  bool isMissedOptRemarkEnabled(StringRef pass) const override { return wanted(1, pass); }
  bool isAnalysisRemarkEnabled(StringRef pass) const override { return wanted(2, pass); }
  bool isAnyRemarkEnabled() const override { return filters[0] || filters[1] || filters[2]; }

  bool handleDiagnostics(const DiagnosticInfo &info) override {
    auto *optimization = dyn_cast<DiagnosticInfoOptimizationBase>(&info);
    if (optimization && info.getSeverity() == DS_Remark) {
      remark(*optimization);
      return true;
    }
    std::string message;
    raw_string_ostream stream(message);
    DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);
    Diagnostic out;
    out.kind = info.getSeverity() == DS_Error ? Kind::Error : info.getSeverity() == DS_Warning ? Kind::Warning : Kind::Note;
    out.message = StringRef(message).rtrim();
    OfflinkReceiveDiagnostic(sink, &out);
    return true;
  }
};

void orderAfterDependencies(Constant *constant, SmallPtrSetImpl<Constant *> &seen, SmallVectorImpl<GlobalVariable *> &order) {
  auto *variable = dyn_cast<GlobalVariable>(constant);
  if (isa<Function>(constant) || !seen.insert(constant).second)
    return;
  for (Value *operand : constant->operands())
    if (auto *inner = dyn_cast<Constant>(operand))
      orderAfterDependencies(inner, seen, order);
  if (variable)
    order.push_back(variable);
}

std::optional<remarks::RemarkLocation> locationOf(const Place &place) {
  if (!place.file.length)
    return std::nullopt;
  return remarks::RemarkLocation{place.file.ref(), place.line, place.column};
}

std::vector<PassPlugin> plugins;

void addPlugins(PassBuilder &builder) {
  for (const PassPlugin &plugin : plugins)
    plugin.registerPassBuilderCallbacks(builder);
}

} // namespace

extern "C" {

// The C API has these only as inline functions.
void OfflinkInitializeTargets() {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  InitializeAllDisassemblers();
}

// `patterns` holds the passed, missed and analysis filters; an empty one matches nothing.
void OfflinkCollectDiagnostics(LLVMContextRef context, void *sink, const Text *patterns) {
  unwrap(context)->setDiagnosticHandler(std::make_unique<Handler>(sink, patterns));
}

bool OfflinkRegexMatches(const Text *pattern, const Text *text, void *message) {
  Regex regex(pattern->ref());
  std::string error;
  if (regex.isValid(error))
    return regex.match(text->ref());
  append(message, error);
  return false;
}

bool OfflinkParseOptions(int count, const char *const *words, void *message) {
  std::string text;
  raw_string_ostream stream(text);
  bool parsed = cl::ParseCommandLineOptions(count, words, "", &stream);
  append(message, text);
  return parsed;
}

bool OfflinkHasOption(const Text *name) { return cl::getRegisteredOptions().count(name->ref()); }

bool OfflinkProducer(const Text *bitcode, void *out) {
  auto producer = getBitcodeProducerString(MemoryBufferRef(bitcode->ref(), ""));
  if (!producer)
    return succeeded(producer.takeError(), out);
  append(out, *producer);
  return true;
}

// The module borrows `bitcode`, and reads function bodies only when materialized.
LLVMModuleRef OfflinkLoadLazily(LLVMContextRef context, const Text *bitcode, void *message) {
  auto module = getLazyBitcodeModule(MemoryBufferRef(bitcode->ref(), ""), *unwrap(context), true);
  if (module)
    return wrap(module->release());
  succeeded(module.takeError(), message);
  return nullptr;
}

bool OfflinkMaterialize(LLVMModuleRef module, bool metadataOnly, void *message) {
  Module &m = *unwrap(module);
  return succeeded(metadataOnly ? m.materializeMetadata() : m.materializeAll(), message);
}

// Unlike LLVMWriteBitcodeToMemoryBuffer, spends no time on a symbol table for other linkers.
void OfflinkWriteBareBitcode(LLVMModuleRef module, void *out) {
  SmallVector<char, 0> bytes;
  BitcodeWriter writer(bytes);
  writer.writeModule(*unwrap(module));
  writer.writeStrtab();
  append(out, {bytes.data(), bytes.size()});
}

void OfflinkComdatName(LLVMValueRef global, void *out) {
  const Comdat *comdat = unwrap<GlobalValue>(global)->getComdat();
  if (comdat && comdat->getSelectionKind() != Comdat::NoDeduplicate)
    append(out, comdat->getName());
}

// Returns the declaration that now stands for `global`. An alias or ifunc cannot become one, so it
// is replaced; so is an object that must `keepBody` for the sake of its aliases.
LLVMValueRef OfflinkDeclare(LLVMValueRef global, bool keepBody) {
  auto *old = unwrap<GlobalValue>(global);
  GlobalValue *declaration = old;
  auto *function = dyn_cast<Function>(old);
  auto *variable = dyn_cast<GlobalVariable>(old);
  if (function && !keepBody) {
    function->deleteBody();
    function->clearMetadata();
  } else if (variable && !keepBody) {
    variable->setInitializer(nullptr);
    variable->clearMetadata();
    variable->setSection("");
  } else {
    Module &module = *old->getParent();
    if (auto *type = dyn_cast<FunctionType>(old->getValueType()))
      declaration = Function::Create(type, GlobalValue::ExternalLinkage, old->getAddressSpace(), "", &module);
    else
      declaration = new GlobalVariable(module, old->getValueType(), false, GlobalValue::ExternalLinkage, nullptr, "",
                                       nullptr, old->getThreadLocalMode(), old->getAddressSpace());
    declaration->takeName(old);
    old->replaceUsesWithIf(declaration, [&](Use &use) { return !keepBody || !isa<GlobalAlias>(use.getUser()); });
    old->setLinkage(GlobalValue::PrivateLinkage);
  }
  declaration->setLinkage(GlobalValue::ExternalLinkage);
  return wrap(declaration);
}

// Erases declarations and local symbols that nothing uses.
void OfflinkEraseUnused(LLVMModuleRef module) {
  for (bool erased = true; std::exchange(erased, false);) {
    SmallVector<GlobalValue *> unused;
    for (GlobalValue &global : unwrap(module)->global_values()) {
      global.removeDeadConstantUsers();
      bool removable = global.isDeclaration() ? !global.isUsedByMetadata() : global.hasLocalLinkage();
      if (removable && global.use_empty())
        unused.push_back(&global);
    }
    for (GlobalValue *global : unused) {
      erased |= !global->isDeclaration();
      global->eraseFromParent();
    }
  }
}

void OfflinkEraseNamedMetadata(LLVMModuleRef module, const Text *name) {
  if (NamedMDNode *node = unwrap(module)->getNamedMetadata(name->ref()))
    node->eraseFromParent();
}

void OfflinkMarkUsed(LLVMValueRef global) {
  auto *value = unwrap<GlobalValue>(global);
  appendToCompilerUsed(*value->getParent(), {value});
}

void OfflinkClearStructNames(LLVMModuleRef module) {
  for (StructType *type : unwrap(module)->getIdentifiedStructTypes())
    type->setName(type->getName().rtrim("0123456789").ends_with(".") ? "" : type->getName().str());
}

// Removes the cases of switches on an argument that are not among `values`, and the blocks only they reached.
void OfflinkNarrowSwitches(LLVMValueRef function, unsigned argument, const uint64_t *values, size_t count) {
  Function &f = *unwrap<Function>(function);
  if (argument >= f.arg_size())
    return;
  for (User *user : to_vector(f.getArg(argument)->users())) {
    if (!isa<SwitchInst>(user))
      continue;
    SwitchInstProfUpdateWrapper choice(*cast<SwitchInst>(user));
    for (auto item = choice->case_begin(); item != choice->case_end();) {
      if (is_contained(ArrayRef(values, count), item->getCaseValue()->getLimitedValue())) {
        ++item;
        continue;
      }
      item->getCaseSuccessor()->removePredecessor(choice->getParent(), true);
      item = choice.removeCase(item);
    }
  }
  EliminateUnreachableBlocks(f);
}

// Moves each variable after those that its initializer names.
void OfflinkOrderVariables(LLVMModuleRef module) {
  SmallPtrSet<Constant *, 32> seen;
  SmallVector<GlobalVariable *> order;
  for (GlobalVariable &variable : unwrap(module)->globals())
    orderAfterDependencies(&variable, seen, order);
  for (GlobalVariable *variable : order) {
    variable->removeFromParent();
    unwrap(module)->insertGlobalVariable(variable);
  }
}

// A string attribute of a variable or a function or, unless `parameter` is negative, of a function's parameter.
bool OfflinkStringAttribute(LLVMValueRef global, int parameter, const Text *name, void *out) {
  Attribute found;
  if (auto *variable = dyn_cast<GlobalVariable>(unwrap(global)))
    found = variable->getAttribute(name->ref());
  else if (auto *function = dyn_cast<Function>(unwrap(global)))
    found = parameter < 0 ? function->getFnAttribute(name->ref()) : function->getAttributes().getParamAttr(parameter, name->ref());
  if (found.isValid())
    append(out, found.getValueAsString());
  return found.isValid();
}

LLVMValueRef OfflinkAttachment(LLVMValueRef global, const Text *kind) {
  auto *object = dyn_cast<GlobalObject>(unwrap(global));
  MDNode *node = object ? object->getMetadata(kind->ref()) : nullptr;
  return node ? wrap(MetadataAsValue::get(object->getContext(), node)) : nullptr;
}

// What a load of `type` would read at `offset` in `constant`; null if LLVM cannot tell.
LLVMValueRef OfflinkConstantAt(LLVMModuleRef module, LLVMValueRef constant, LLVMTypeRef type, uint64_t offset) {
  const DataLayout &layout = unwrap(module)->getDataLayout();
  return wrap(ConstantFoldLoadFromConst(unwrap<Constant>(constant), unwrap(type), APInt(64, offset), layout));
}

uint64_t OfflinkStructuralHash(LLVMValueRef function) { return StructuralHash(*unwrap<Function>(function), true); }

void OfflinkUseInitArray(LLVMTargetMachineRef machine) {
  reinterpret_cast<TargetMachine *>(machine)->Options.UseInitArray = true;
}

// Generates code as the C API does, but no later machine function gets the address of one of this module's.
bool OfflinkEmitAtNewAddresses(LLVMTargetMachineRef handle, LLVMModuleRef module, bool assembly, void *out) {
#if LLVM_VERSION_MAJOR < 22
  auto *machine = reinterpret_cast<LLVMTargetMachine *>(handle);
#else
  auto *machine = reinterpret_cast<TargetMachine *>(handle);
#endif
  SmallString<0> code;
  raw_svector_ostream stream(code);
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
  // Each function gives back all that it holds, but its own bytes stay taken, since their new owner is never freed.
  auto *owner = new MachineModuleInfo(std::move(functions->getMMI()));
  for (Function &function : *unwrap(module))
    if (MachineFunction *generated = owner->getMachineFunction(function))
      generated->~MachineFunction();
  append(out, code);
  return true;
}

bool OfflinkKnowsProcessor(LLVMTargetMachineRef machine, const Text *name) {
  return reinterpret_cast<TargetMachine *>(machine)->getMCSubtargetInfo()->isCPUStringValid(name->ref());
}

void OfflinkWriteRemarkYaml(const Diagnostic *given, void *out) {
  remarks::Remark remark;
  remark.RemarkType = given->kind == Kind::Passed   ? remarks::Type::Passed
                      : given->kind == Kind::Missed ? remarks::Type::Missed
                                                    : remarks::Type::Analysis;
  remark.PassName = given->pass.ref();
  remark.RemarkName = given->name.ref();
  remark.FunctionName = given->function.ref();
  remark.Loc = locationOf(given->place);
  for (const RemarkArgument &argument : ArrayRef(given->arguments, given->argumentCount)) {
    remarks::Argument &copy = remark.Args.emplace_back();
    copy.Key = argument.key.ref();
    copy.Val = argument.value.ref();
    copy.Loc = locationOf(argument.place);
  }
  std::string text;
  raw_string_ostream stream(text);
#if LLVM_VERSION_MAJOR < 22
  remarks::YAMLRemarkSerializer(stream, remarks::SerializerMode::Standalone).emit(remark);
#else
  remarks::YAMLRemarkSerializer(stream).emit(remark);
#endif
  append(out, text);
}

bool OfflinkLoadPlugin(const Text *path, void *message) {
  auto plugin = PassPlugin::Load(path->ref().str());
  if (!plugin)
    return succeeded(plugin.takeError(), message);
  plugins.push_back(*plugin);
  return true;
}

// LLVMRunPasses, with the passes of the plugins that were loaded.
bool OfflinkRunPassesWithPlugins(LLVMModuleRef module, const Text *pipeline, LLVMTargetMachineRef machine, bool vectorize,
                                 void *message) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
  PassInstrumentationCallbacks callbacks;
  StandardInstrumentations instruments(unwrap(module)->getContext(), false);
  instruments.registerCallbacks(callbacks, &modules);
  PipelineTuningOptions tuning;
  tuning.LoopVectorization = tuning.SLPVectorization = vectorize;
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine), tuning, std::nullopt, &callbacks);
  addPlugins(builder);
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(components);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, components, modules);
  ModulePassManager passes;
  if (!succeeded(builder.parsePassPipeline(passes, pipeline->ref()), message))
    return false;
  passes.run(*unwrap(module), modules);
  return true;
}

// Whether the optimizer or the code generator has a pass of this name.
bool OfflinkKnowsPass(LLVMTargetMachineRef machine, const Text *name) {
  PassRegistry &registry = *PassRegistry::getPassRegistry();
  initializeCodeGen(registry);
  PassBuilder builder(reinterpret_cast<TargetMachine *>(machine));
  addPlugins(builder);
  ModulePassManager passes;
  return registry.getPassInfo(name->ref()) || !errorToBool(builder.parsePassPipeline(passes, name->ref()));
}

void OfflinkStartPassTrace(unsigned granularity) { timeTraceProfilerInitialize(granularity, "offlink"); }

void OfflinkFinishPassTrace(void *out) {
  SmallString<0> json;
  raw_svector_ostream stream(json);
  timeTraceProfilerWrite(stream);
  timeTraceProfilerCleanup();
  append(out, json);
}
}

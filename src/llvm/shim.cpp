// What LLVM's C API lacks for reading, editing and writing modules, and for its diagnostics.

#include "indirect_calls.h"
#include "shim.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/Analysis/ConstantFolding.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/GlobalAlias.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Remarks/Remark.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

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

extern "C" void OfflinkReceiveDiagnostic(void *sink, const Diagnostic *diagnostic);

namespace {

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

GlobalValue *declareLike(GlobalValue &model, StringRef name) {
  Module &module = *model.getParent();
  if (auto *type = dyn_cast<FunctionType>(model.getValueType()))
    return Function::Create(type, GlobalValue::ExternalLinkage, model.getAddressSpace(), name, &module);
  return new GlobalVariable(module, model.getValueType(), false, GlobalValue::ExternalLinkage, nullptr, name, nullptr,
                            model.getThreadLocalMode(), model.getAddressSpace());
}

// Aliases and the addresses of labels mean this very body, not its name.
void replaceUsesButAliases(GlobalValue &old, Constant *replacement) {
  old.replaceUsesWithIf(replacement, [](Use &use) { return !isa<GlobalAlias, BlockAddress>(use.getUser()); });
}

// What reads a table such as `spirv.ExecutionMode` takes the symbol in each row for granted.
void dropRowsAbout(Module &module, ArrayRef<GlobalValue *> globals) {
  SmallPtrSet<const Value *, 32> subjects(globals.begin(), globals.end());
  auto isSubject = [&](const MDOperand &operand) {
    auto *constant = mdconst::dyn_extract_or_null<Constant>(operand);
    return constant && subjects.contains(constant->stripPointerCasts());
  };
  for (NamedMDNode &table : module.named_metadata()) {
    SmallVector<MDNode *> rows(table.operands());
    table.clearOperands();
    for (MDNode *row : rows)
      if (none_of(row->operands(), isSubject))
        table.addOperand(row);
  }
}

// A table such as the annotations of kernels has rows that start with the function that they are about.
void copyRowsAbout(Function &original, Function &copy) {
  for (NamedMDNode &table : original.getParent()->named_metadata())
    for (MDNode *row : SmallVector<MDNode *>(table.operands())) {
      if (row->getNumOperands() == 0 || mdconst::dyn_extract_or_null<Function>(row->getOperand(0)) != &original)
        continue;
      SmallVector<Metadata *> fields(row->operands());
      fields.front() = ValueAsMetadata::get(&copy);
      table.addOperand(MDNode::get(row->getContext(), fields));
    }
}

// Returns a copy of `original` that has taken the name and the linkage of `alias`.
Function *copyInPlaceOf(GlobalAlias &alias, Function &original) {
  ValueToValueMapTy clonedValues;
  Function *copy = CloneFunction(&original, clonedValues);
  copy->takeName(&alias);
  copy->setLinkage(alias.getLinkage());
  copy->setVisibility(alias.getVisibility());
  copy->setDSOLocal(alias.isDSOLocal());
  copy->setUnnamedAddr(alias.getUnnamedAddr());
  copy->setComdat(original.getComdat());
  // An assembler may refuse two functions whose debug information gives them one symbol.
  if (DISubprogram *subprogram = copy->getSubprogram(); subprogram && subprogram != original.getSubprogram())
    subprogram->replaceLinkageName(MDString::get(copy->getContext(), copy->getName()));
  copyRowsAbout(original, *copy);
  return copy;
}

std::optional<remarks::RemarkLocation> locationOf(const Place &place) {
  if (!place.file.length)
    return std::nullopt;
  return remarks::RemarkLocation{place.file.ref(), place.line, place.column};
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

bool OfflinkIsOptionOfTools(const Text *name) {
  static std::optional<StringSet<>> added;
  auto &options = cl::getRegisteredOptions();
  // Registering them is the only way to learn their names, and is put off until an option is unknown.
  if (!added && !options.count(name->ref())) {
    StringSet<> before;
    for (const auto &option : options)
      before.insert(option.second->ArgStr);
    static codegen::RegisterCodeGenFlags flags;
    added.emplace();
    for (const auto &option : options)
      if (!before.contains(option.second->ArgStr))
        added->insert(option.second->ArgStr);
  }
  return added && added->contains(name->ref());
}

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

bool OfflinkIsMaterialized(LLVMModuleRef module) { return unwrap(module)->isMaterialized(); }

bool OfflinkMaterializeBody(LLVMValueRef global, void *message) {
  return succeeded(unwrap<GlobalValue>(global)->materialize(), message);
}

// Unlike LLVMVerifyModule, passes broken debug information, which LLVM strips when it has read a whole module.
bool OfflinkVerifyCode(LLVMModuleRef module, void *message) {
  std::string text;
  raw_string_ostream stream(text);
  bool brokenDebugInfo = false;
  bool broken = verifyModule(*unwrap(module), &stream, &brokenDebugInfo);
  append(message, text);
  return !broken;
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

// Returns the declaration that now stands for `global`. An alias or ifunc cannot become one, so it is
// replaced and erased. An object that must `keepBody` for the sake of its aliases is replaced, and stays.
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
    declaration = declareLike(*old, "");
    declaration->takeName(old);
    if (keepBody) {
      replaceUsesButAliases(*old, declaration);
      old->setLinkage(GlobalValue::PrivateLinkage);
    } else {
      old->replaceAllUsesWith(declaration);
      old->eraseFromParent();
    }
  }
  declaration->setLinkage(GlobalValue::ExternalLinkage);
  return wrap(declaration);
}

// Makes the uses of `global` refer to the symbol `name`, which is declared if the module has none.
void OfflinkRedirect(LLVMValueRef global, const Text *name) {
  GlobalValue &old = *unwrap<GlobalValue>(global);
  GlobalValue *target = old.getParent()->getNamedValue(name->ref());
  if (target && target->hasLocalLinkage()) {
    target->setName(name->ref() + ".local");
    target = nullptr;
  }
  if (!target)
    target = declareLike(old, name->ref());
  if (target != &old)
    replaceUsesButAliases(old, ConstantExpr::getPointerBitCastOrAddrSpaceCast(target, old.getType()));
}

// Renames the definition `global`, and leaves an alias under its old name. It takes the uses of a declared `name`.
void OfflinkRenameBehindAlias(LLVMValueRef global, const Text *name) {
  GlobalValue &definition = *unwrap<GlobalValue>(global);
  GlobalAlias *alias = GlobalAlias::create("", &definition);
  alias->setVisibility(definition.getVisibility());
  alias->takeName(&definition);
  if (GlobalValue *declared = definition.getParent()->getNamedValue(name->ref())) {
    declared->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(&definition, declared->getType()));
    declared->setName("");
  }
  definition.setName(name->ref());
}

// Erases those of `aliases` that name a function. A copy of the function replaces each that other modules can see.
void OfflinkReplaceAliasesWithCopies(const LLVMValueRef *aliases, size_t count) {
  // One alias may lead through another, so all are resolved before any is replaced.
  SmallVector<std::pair<GlobalAlias *, Function *>> resolved;
  for (LLVMValueRef handle : ArrayRef(aliases, count))
    if (auto *alias = dyn_cast<GlobalAlias>(unwrap(handle)))
      if (auto *function = dyn_cast<Function>(alias->stripPointerCastsAndAliases()))
        resolved.push_back({alias, function});
  for (auto [alias, function] : resolved) {
    Function *replacement = alias->hasLocalLinkage() ? function : copyInPlaceOf(*alias, *function);
    alias->replaceAllUsesWith(ConstantExpr::getPointerBitCastOrAddrSpaceCast(replacement, alias->getType()));
    alias->eraseFromParent();
  }
}

// Erases declarations and local symbols that nothing uses, and the rows of named tables that are about one.
// Other metadata that named one then holds null.
void OfflinkEraseUnused(LLVMModuleRef module) {
  for (bool erased = true; std::exchange(erased, false);) {
    SmallVector<GlobalValue *> unused;
    for (GlobalValue &global : unwrap(module)->global_values()) {
      global.removeDeadConstantUsers();
      bool removable = global.isDeclaration() || global.hasLocalLinkage();
      if (removable && global.use_empty())
        unused.push_back(&global);
    }
    dropRowsAbout(*unwrap(module), unused);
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

void OfflinkMarkUsed(LLVMModuleRef module, LLVMValueRef *globals, unsigned count) {
  if (count)
    appendToCompilerUsed(*unwrap(module), {unwrap<GlobalValue>(globals, count), count});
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

bool OfflinkHasAddressTaken(LLVMValueRef function) { return isAddressTaken(*unwrap<Function>(function)); }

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
  writeYaml(remark, stream);
  append(out, text);
}
}

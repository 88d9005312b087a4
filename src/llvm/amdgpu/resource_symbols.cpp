// Lets LLVM 20 and later add up a kernel's resource usage (registers and stack size) across pieces: the smaller modules
// into which offlink cuts a large one, and which it compiles callees first.
//
// The AsmPrinter defines assembler symbols for each function, such as `f.num_vgpr = max(12, g.num_vgpr)`, and a
// kernel's descriptor and metadata are expressions of the kernel's symbols. So a piece exports the values of the
// symbols of each function that later pieces call, and those pieces define the symbols again. This file names no
// particular resource, so a resource that a later LLVM adds is exported too.
//
// A function that makes an indirect call gets the most that any function of the module uses, through a *module
// maximum*: a symbol such as `amdgpu.max_num_vgpr`. A maximum is known only when all functions are compiled. So a value
// that depends on a maximum is exported as a lower bound and the name of the maximum, and the pieces whose kernels may
// call any function import the maxima of the whole module.

#include "codegen.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/Instructions.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCExpr.h"
#include "llvm/MC/MCSymbol.h"

using namespace llvm;

namespace {

constexpr char symbolsKey[] = "resource_symbols";
constexpr char maximaKey[] = "module_maxima";
constexpr char maximumPrefix[] = "amdgpu.max_";
// The prefix of the assembler's temporary symbols. From LLVM 23 on, the resource symbols of global functions have it
// too. Both spellings are taken in every release, since ROCm ships snapshots from between two releases.
constexpr char temporaryPrefix[] = ".L";
// The value to which `describe` raises a module maximum, to see whether a symbol depends on that maximum. It only has
// to be larger than any real usage.
constexpr int64_t probeValue = 1 << 20;

// Returns the value of `symbol`, or `nullopt` if it or a symbol that it depends on is not defined yet.
std::optional<int64_t> evaluate(const MCSymbol &symbol) {
  int64_t value;
  if (symbol.isVariable() && symbol.getVariableValue()->evaluateAsAbsolute(value))
    return value;
  return std::nullopt;
}

// Creates `max(a, b)` as `a + ((b > a) & 1) * (b - a)`, since MC has no generic `max`. A true comparison evaluates to
// -1 (all ones) in MC, but to 1 where the backend folds expressions for its remarks. So only the lowest bit of the
// comparison is used.
const MCExpr *createMax(const MCExpr *a, const MCExpr *b, MCContext &context) {
  const MCExpr *excess = MCBinaryExpr::createSub(b, a, context);
  const MCExpr *comparison = MCBinaryExpr::createGT(b, a, context);
  const MCExpr *isGreater = MCBinaryExpr::createAnd(comparison, MCConstantExpr::create(1, context), context);
  return MCBinaryExpr::createAdd(a, MCBinaryExpr::createMul(isGreater, excess, context), context);
}

// The state of the two passes. For each function, they call `addDummyBodies` before the AsmPrinter and
// `removeDummyBodies` after it. At the end they call `resolveSymbols` and then `exportMaxima`.
class ResourceSymbols {
  PieceInterface &interface;
  // Both are null until the first function is printed.
  MCContext *context = nullptr;
  Module *module = nullptr;
  // The declarations that have a dummy body while their caller is printed.
  SmallVector<Function *> callees;
  // The symbols of the module maxima.
  SmallVector<MCSymbol *> maxima;

  void assign(MCSymbol &symbol, int64_t value) { symbol.setVariableValue(MCConstantExpr::create(value, *context)); }

  // Defines the resource symbols that earlier pieces exported.
  void importSymbols() {
    for (const auto &[function, symbols] : *interface.imports.getObject(symbolsKey))
      for (const auto &[resource, description] : *symbols.getAsObject()) {
        const json::Object &fields = *description.getAsObject();
        const MCExpr *value = MCConstantExpr::create(*fields.getInteger("value"), *context);
        if (std::optional<StringRef> maximum = fields.getString("module_maximum"))
          value = createMax(value, MCSymbolRefExpr::create(context->getOrCreateSymbol(*maximum), *context), *context);
        for (StringRef prefix : {"", temporaryPrefix})
          context->getOrCreateSymbol(prefix + StringRef(function) + "." + StringRef(resource))->setVariableValue(value);
      }
  }

  // Returns the function that later pieces call, and of which `symbol` is a resource symbol. Such a symbol is named
  // `<function>.<resource>`.
  std::optional<StringRef> exportedFunctionOf(const MCSymbol &symbol) const {
    StringRef function = symbol.getName().rsplit('.').first;
    if (!interface.exportedFunctions.contains(function))
      function.consume_front(temporaryPrefix);
    if (!interface.exportedFunctions.contains(function))
      return std::nullopt;
    return function;
  }

  // Returns the JSON for `symbol`: its value while all module maxima are zero, and the maximum that it depends on, if
  // any. That maximum is found by raising each maximum in turn, and seeing whether the symbol's value changes. The
  // maxima must be zero on entry, and are zero again on return.
  json::Object describe(const MCSymbol &symbol, bool dependsOnMaximum) {
    std::optional<int64_t> value = evaluate(symbol);
    if (!value)
      module->getContext().emitError("the value of `" + symbol.getName() + "` is not known");
    json::Object description{{"value", value.value_or(0)}};
    if (!dependsOnMaximum)
      return description;

    for (MCSymbol *maximum : maxima) {
      assign(*maximum, probeValue);
      if (evaluate(symbol) != value)
        description["module_maximum"] = maximum->getName().str();
      assign(*maximum, 0);
    }
    return description;
  }

  // Exports `symbols`, grouped by function. Those in `unresolved` depend on a module maximum.
  void exportSymbols(ArrayRef<MCSymbol *> symbols, const SetVector<MCSymbol *> &unresolved) {
    for (MCSymbol *maximum : maxima)
      assign(*maximum, 0);

    json::Object functions;
    for (MCSymbol *symbol : symbols) {
      StringRef function = *exportedFunctionOf(*symbol);
      StringRef resource = symbol->getName().rsplit('.').second;
      json::Object &resources = *functions.try_emplace(function.str(), json::Object()).first->second.getAsObject();
      resources[resource.str()] = describe(*symbol, unresolved.contains(symbol));
    }
    interface.exports[symbolsKey] = std::move(functions);
  }

  // Replaces the expression of each of `symbols` with the value that it has under the maxima of the whole module.
  void foldSymbols(ArrayRef<MCSymbol *> symbols, const json::Object &wholeModuleMaxima) {
    for (MCSymbol *maximum : maxima)
      assign(*maximum, wholeModuleMaxima.getInteger(maximum->getName()).value_or(0));
    for (MCSymbol *symbol : symbols)
      if (std::optional<int64_t> value = evaluate(*symbol))
        assign(*symbol, *value);
  }

public:
  explicit ResourceSymbols(PieceInterface &interface) : interface(interface) {}

  // Gives a dummy body to each declaration that `caller` calls, since the resource usage analysis treats a call to a
  // declaration as an indirect call. The first call of this method also imports the symbols.
  void addDummyBodies(MachineFunction &caller) {
    if (!context) {
      context = &caller.getContext();
      module = caller.getFunction().getParent();
      importSymbols();
    }

    for (const MachineBasicBlock &block : caller)
      for (const MachineInstr &instruction : block.instrs()) {
        if (!instruction.isCall())
          continue;
        const GlobalObject *called = directCallee(instruction).value_or(nullptr);
        if (!called || !called->isDeclaration())
          continue;
        if (!interface.imports.getObject(symbolsKey)->get(called->getName())) {
          module->getContext().emitError("the resources that `" + called->getName() + "` uses are not known");
          continue;
        }
        Function *callee = module->getFunction(called->getName());
        new UnreachableInst(module->getContext(), BasicBlock::Create(module->getContext(), "", callee));
        callees.push_back(callee);
      }
  }

  // Turns the functions that `addDummyBodies` defined back into declarations.
  void removeDummyBodies() {
    for (Function *callee : std::exchange(callees, {}))
      callee->getEntryBlock().eraseFromParent();
  }

  // Exports the symbols that later pieces need, and gives a constant value to each symbol that depends on a module
  // maximum. This runs just before the AsmPrinter sets the maxima to the most that the functions of this piece alone
  // use.
  void resolveSymbols() {
    if (!context)
      return;

    const json::Object &wholeModuleMaxima = *interface.imports.getObject(maximaKey);
    SmallVector<MCSymbol *> exportedSymbols;
    SetVector<MCSymbol *> unresolved;
    for (const auto &entry : context->getSymbols()) {
      MCSymbol *symbol = entry.second.Symbol;
      if (!symbol)
        continue;
      if (entry.first().starts_with(maximumPrefix))
        maxima.push_back(symbol);
      if (!symbol->isVariable())
        continue;
      bool isExported = exportedFunctionOf(*symbol).has_value();
      if (isExported)
        exportedSymbols.push_back(symbol);
      // The maxima are still undefined, so a symbol that cannot be evaluated depends on one. Such a symbol needs a
      // value here only if it is exported, or if this piece has imported the maxima of the whole module.
      if ((isExported || !wholeModuleMaxima.empty()) && !evaluate(*symbol))
        unresolved.insert(symbol);
    }

    exportSymbols(exportedSymbols, unresolved);
    foldSymbols(unresolved.getArrayRef(), wholeModuleMaxima);
  }

  // Exports the module maxima of this piece, once the AsmPrinter has set them.
  void exportMaxima() {
    json::Object exported;
    for (MCSymbol *maximum : maxima)
      exported[maximum->getName().str()] = evaluate(*maximum).value_or(0);
    interface.exports[maximaKey] = std::move(exported);
  }
};

} // namespace

PassPair createResourceSymbolPasses(PieceInterface &interface) {
  auto symbols = std::make_shared<ResourceSymbols>(interface);
  // Passes are finalized in reverse order, so `resolveSymbols` precedes the AsmPrinter's finalization.
  Pass *beforePrinter = createCallbackPass(
      "Import resource symbols", [=](MachineFunction &caller) { symbols->addDummyBodies(caller); },
      [=] { symbols->exportMaxima(); });
  Pass *afterPrinter = createCallbackPass(
      "Export resource symbols", [=](MachineFunction &) { symbols->removeDummyBodies(); },
      [=] { symbols->resolveSymbols(); });
  return {beforePrinter, afterPrinter};
}

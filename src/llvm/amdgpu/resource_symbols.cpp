// Lets LLVM 20 and later add up a kernel's resources across the pieces of a module.
//
// The AsmPrinter defines assembler symbols for each function, such as `f.num_vgpr = max(12, g.num_vgpr)`, and a kernel's
// descriptor and metadata are expressions of the kernel's symbols. So a piece exports the values of its entries' symbols,
// and a later piece defines them again. No resource is named here, so one that a later LLVM adds is carried too.
//
// A function that calls through a pointer gets the most that any function of the module uses, by a symbol such as
// `amdgpu.max_num_vgpr`. That is known only when all functions are compiled. So such a value is exported as a lower
// bound and the name of that symbol, and the pieces of kernels are given the maxima of the whole module.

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
// No function uses this many of anything that has a module maximum.
constexpr int64_t probeValue = 1 << 20;

std::optional<int64_t> valueOf(const MCSymbol &symbol) {
  int64_t value;
  if (symbol.isVariable() && symbol.getVariableValue()->evaluateAsAbsolute(value))
    return value;
  return std::nullopt;
}

// MC has no generic `max`. A comparison that holds gives all ones in MC, but 1 where the backend folds expressions for its
// remarks. So only its lowest bit is used.
const MCExpr *maxOf(const MCExpr *a, const MCExpr *b, MCContext &context) {
  const MCExpr *excess = MCBinaryExpr::createSub(b, a, context);
  const MCExpr *comparison = MCBinaryExpr::createGT(b, a, context);
  const MCExpr *isGreater = MCBinaryExpr::createAnd(comparison, MCConstantExpr::create(1, context), context);
  return MCBinaryExpr::createAdd(a, MCBinaryExpr::createMul(isGreater, excess, context), context);
}

class ResourceSymbols {
  PieceInterface &crossings;
  MCContext *context = nullptr;
  Module *module = nullptr;
  // The declarations that have a body while their caller is printed.
  SmallVector<Function *> callees;
  SmallVector<MCSymbol *> maxima;

  void assign(MCSymbol &symbol, int64_t value) { symbol.setVariableValue(MCConstantExpr::create(value, *context)); }

  void importSymbols() {
    for (const auto &[function, symbols] : *crossings.imports.getObject(symbolsKey))
      for (const auto &[resource, description] : *symbols.getAsObject()) {
        const json::Object &fields = *description.getAsObject();
        const MCExpr *value = MCConstantExpr::create(*fields.getInteger("value"), *context);
        if (std::optional<StringRef> maximum = fields.getString("module_maximum"))
          value = maxOf(value, MCSymbolRefExpr::create(context->getOrCreateSymbol(*maximum), *context), *context);
        context->getOrCreateSymbol(StringRef(function) + "." + StringRef(resource))->setVariableValue(value);
      }
  }

  // The module maxima are all zero before and after this.
  json::Object describe(const MCSymbol &symbol, bool needsMaximum) {
    std::optional<int64_t> value = valueOf(symbol);
    if (!value)
      module->getContext().emitError("the value of `" + symbol.getName() + "` is not known");
    json::Object description{{"value", value.value_or(0)}};
    if (!needsMaximum)
      return description;
    for (MCSymbol *maximum : maxima) {
      assign(*maximum, probeValue);
      if (valueOf(symbol) != value)
        description["module_maximum"] = maximum->getName().str();
      assign(*maximum, 0);
    }
    return description;
  }

public:
  explicit ResourceSymbols(PieceInterface &crossings) : crossings(crossings) {}

  // The resource usage analysis takes a call to a declaration for a call through a pointer.
  void defineCallees(MachineFunction &caller) {
    if (!context) {
      context = &caller.getContext();
      module = caller.getFunction().getParent();
      importSymbols();
    }
    for (const MachineBasicBlock &block : caller)
      for (const MachineInstr &instruction : block.instrs()) {
        if (!instruction.isCall())
          continue;
        const GlobalObject *called = calleeOf(instruction).value_or(nullptr);
        if (!called || !called->isDeclaration())
          continue;
        if (!crossings.imports.getObject(symbolsKey)->get(called->getName())) {
          module->getContext().emitError("the resources that `" + called->getName() + "` uses are not known");
          continue;
        }
        Function *callee = module->getFunction(called->getName());
        new UnreachableInst(module->getContext(), BasicBlock::Create(module->getContext(), "", callee));
        callees.push_back(callee);
      }
  }

  void declareCallees() {
    for (Function *callee : std::exchange(callees, {}))
      callee->getEntryBlock().eraseFromParent();
  }

  // Runs just before the AsmPrinter sets the module maxima to those of this piece alone.
  void resolveSymbols() {
    if (!context)
      return;
    const json::Object &wholeMaxima = *crossings.imports.getObject(maximaKey);
    SmallVector<MCSymbol *> ofEntries;
    SetVector<MCSymbol *> unresolved;
    for (const auto &entry : context->getSymbols()) {
      MCSymbol *symbol = entry.second.Symbol;
      if (symbol && entry.first().starts_with(maximumPrefix))
        maxima.push_back(symbol);
      if (!symbol || !symbol->isVariable())
        continue;
      bool isOfEntry = crossings.entries.contains(entry.first().rsplit('.').first);
      if (isOfEntry)
        ofEntries.push_back(symbol);
      if ((isOfEntry || !wholeMaxima.empty()) && !valueOf(*symbol))
        unresolved.insert(symbol);
    }

    for (MCSymbol *maximum : maxima)
      assign(*maximum, 0);
    json::Object exported;
    for (MCSymbol *symbol : ofEntries) {
      auto [function, resource] = symbol->getName().rsplit('.');
      json::Object &symbols = *exported.try_emplace(function.str(), json::Object()).first->second.getAsObject();
      symbols[resource.str()] = describe(*symbol, unresolved.contains(symbol));
    }
    crossings.exports[symbolsKey] = std::move(exported);

    // The AsmPrinter is about to overwrite the maxima, so each symbol that depends on one takes its final value now.
    for (MCSymbol *maximum : maxima)
      assign(*maximum, wholeMaxima.getInteger(maximum->getName()).value_or(0));
    for (MCSymbol *symbol : unresolved)
      if (std::optional<int64_t> value = valueOf(*symbol))
        assign(*symbol, *value);
  }

  // Runs once the AsmPrinter has set the module maxima.
  void exportMaxima() {
    json::Object exported;
    for (MCSymbol *maximum : maxima)
      exported[maximum->getName().str()] = valueOf(*maximum).value_or(0);
    crossings.exports[maximaKey] = std::move(exported);
  }
};

} // namespace

PassPair carryResourceSymbols(PieceInterface &crossings) {
  auto symbols = std::make_shared<ResourceSymbols>(crossings);
  return {createMachineStep(
              "Import resource symbols", [=](MachineFunction &caller) { symbols->defineCallees(caller); },
              [=] { symbols->exportMaxima(); }),
          createMachineStep(
              "Export resource symbols", [=](MachineFunction &) { symbols->declareCallees(); },
              [=] { symbols->resolveSymbols(); })};
}

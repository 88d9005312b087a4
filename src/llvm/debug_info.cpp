// Divides the debug information of a module among the objects that are compiled from subsets of its definitions.
//
// Each object gets a copy of the module, and keeps only its *own* definitions. One object also keeps the *common* debug
// information: the lists of the compile units and the definitions of classes. The other objects only declare those
// classes, and a debugger finds the definitions by name. A "unit" here is always a `DICompileUnit`, and its "lists" are
// its enums, retained types, global variables and imported entities.

#include "mangling.h"
#include "shim.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/DIBuilder.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace {

// The named metadata that holds pairs of a variable and its `!dbg`. The attachment is dropped with the variable's
// definition, and must then be put back.
constexpr StringLiteral importedVariablesName = "offlink.imported.variables";

// Returns whether a debugger that meets a declaration of `type` in one unit finds this very definition in another unit,
// by looking up the type's name.
bool isFoundByName(const DICompositeType &type) {
  unsigned tag = type.getTag();
  if (tag != dwarf::DW_TAG_structure_type && tag != dwarf::DW_TAG_class_type && tag != dwarf::DW_TAG_union_type)
    return false;
  if (type.isForwardDecl())
    return false;
  for (const DIScope *scope = &type; isa_and_nonnull<DIType>(scope); scope = scope->getScope())
    if (scope->getName().empty())
      return false;
  // Only a type that the one-definition rule covers has an identifier.
  return hasOnlyGlobalNames(type.getIdentifier());
}

// Returns a declaration of `type`, as clang writes one for a class that another file defines.
DICompositeType *createDeclaration(const DICompositeType &type) {
  TempDIType declaration = type.cloneWithFlags(DINode::FlagFwdDecl | (type.getFlags() & DINode::FlagNonTrivial));
  // With -gsimple-template-names, the debugger needs the template's arguments to rebuild the name.
  bool nameHasTemplateArguments = type.getName().contains('<');
  for (unsigned index = 0; index < type.getNumOperands(); ++index) {
    Metadata *operand = type.getOperand(index);
    bool isDropped = operand == type.getRawElements() || operand == type.getRawVTableHolder() ||
                     (nameHasTemplateArguments && operand == type.getRawTemplateParams());
    // The class that holds the virtual table may also be the type's scope, and the scope must stay.
    if (isDropped && operand != type.getRawScope())
      declaration->replaceOperandWith(index, nullptr);
  }
  return cast<DICompositeType>(MDNode::replaceWithDistinct(std::move(declaration)));
}

// Returns the function to which an entry of a unit's lists is local, as a `static` variable may be, or null.
DISubprogram *getEnclosingFunction(MDNode *entry) {
  DIScope *scope = nullptr;
  if (auto *expression = dyn_cast<DIGlobalVariableExpression>(entry))
    scope = expression->getVariable()->getScope();
  else if (auto *type = dyn_cast<DIType>(entry))
    scope = type->getScope();
  while (scope && !isa<DILocalScope>(scope))
    scope = scope->getScope();
  return scope ? cast<DILocalScope>(scope)->getSubprogram() : nullptr;
}

// Returns whether `entry` is a `using namespace`, a namespace alias or the `using` of a variable. A debugger looks for
// those only in the unit where the program has stopped.
bool affectsNameLookup(MDNode *entry) {
  auto *imported = dyn_cast<DIImportedEntity>(entry);
  return imported && !isa_and_nonnull<DISubprogram, DIType>(imported->getEntity());
}

// Returns the entries of all lists of `unit`. Macros are not among them.
SmallVector<MDNode *> getListEntries(const DICompileUnit &unit) {
  SmallVector<MDNode *> entries;
  append_range(entries, unit.getEnumTypes());
  append_range(entries, unit.getRetainedTypes());
  append_range(entries, unit.getGlobalVariables());
  append_range(entries, unit.getImportedEntities());
  return entries;
}

// Returns a tuple of the entries of `list` that `keep` accepts, or null if there are none.
template <class List> MDTuple *filterList(LLVMContext &context, List list, function_ref<bool(MDNode *)> keep) {
  SmallVector<Metadata *> kept;
  for (MDNode *entry : list)
    if (entry && keep(entry))
      kept.push_back(entry);
  return kept.empty() ? nullptr : MDTuple::get(context, kept);
}

// Replaces each list of `unit` with the entries that `keep` accepts.
void filterLists(DICompileUnit &unit, function_ref<bool(MDNode *)> keep) {
  LLVMContext &context = unit.getContext();
  unit.replaceEnumTypes(filterList(context, unit.getEnumTypes(), keep));
  unit.replaceRetainedTypes(filterList(context, unit.getRetainedTypes(), keep));
  unit.replaceGlobalVariables(filterList(context, unit.getGlobalVariables(), keep));
  unit.replaceImportedEntities(filterList(context, unit.getImportedEntities(), keep));
}

// Returns the entries of two lists without duplicates. Either list may be null.
MDTuple *concatenateLists(Metadata *first, Metadata *second) {
  return cast_or_null<MDTuple>(MDNode::concatenate(cast_or_null<MDNode>(first), cast_or_null<MDNode>(second)));
}

// Moves the entries of each list of `from` to the end of the same list of `to`.
void moveLists(DICompileUnit &from, DICompileUnit &to) {
  to.replaceEnumTypes(concatenateLists(to.getRawEnumTypes(), from.getRawEnumTypes()));
  to.replaceRetainedTypes(concatenateLists(to.getRawRetainedTypes(), from.getRawRetainedTypes()));
  to.replaceGlobalVariables(concatenateLists(to.getRawGlobalVariables(), from.getRawGlobalVariables()));
  to.replaceImportedEntities(concatenateLists(to.getRawImportedEntities(), from.getRawImportedEntities()));
  filterLists(from, [](MDNode *) { return false; });
}

// The metadata nodes that some definitions lead to. The walk stops at compile units, and does not enter their lists.
class ReachableDebugInfo {
public:
  enum class Types { Keep, Declare };

  // Walks from `definitions`. With `Types::Declare` the walk also changes the module: where `isFoundByName` accepts a
  // type, each reference to that type is replaced with a reference to a declaration.
  ReachableDebugInfo(ArrayRef<GlobalValue *> definitions, Types types)
      : types(types), seenConstants(definitions.begin(), definitions.end()) {
    for (GlobalValue *definition : definitions)
      if (auto *function = dyn_cast<Function>(definition))
        addFunction(*function);
      else if (auto *variable = dyn_cast<GlobalVariable>(definition))
        addVariable(*variable);
  }

  // Maps each node to the compile unit from which it was first reached, or to null if that unit is not known.
  MapVector<MDNode *, DICompileUnit *> nodes;
  // The static variables that the functions use and that are not among the definitions. Two files may each have a
  // static of the same name, and a debugger prefers the one in the unit where the program has stopped. So each object
  // that uses such a static has debug information for it too.
  SmallVector<std::pair<GlobalVariable *, DIGlobalVariableExpression *>> importedStatics;

  bool contains(MDNode *node) const { return nodes.contains(node); }

  // Adds `root` and all that it leads to. `unit` is the compile unit that `root` belongs to, if that is known.
  void add(Metadata *root, DICompileUnit *unit = nullptr) {
    size_t next = nodes.size();
    if (auto *node = dyn_cast_or_null<MDNode>(root))
      nodes.insert({node, unit});
    for (; next < nodes.size(); ++next) {
      auto [node, from] = nodes.begin()[next];
      visit(*node, from);
    }
  }

private:
  Types types;
  DenseMap<DICompositeType *, DICompositeType *> replacements;
  SmallPtrSet<Constant *, 32> seenConstants;

  // Queues the operands of `node`, which was reached from `unit`.
  void visit(MDNode &node, DICompileUnit *unit) {
    if (isa<DICompileUnit>(node))
      return;
    if (auto *variable = dyn_cast<DILocalVariable>(&node))
      unit = variable->getScope()->getSubprogram()->getUnit();
    else if (auto *function = dyn_cast<DISubprogram>(&node); function && function->getUnit())
      unit = function->getUnit();
    for (unsigned index = 0; index < node.getNumOperands(); ++index) {
      auto *operand = dyn_cast_or_null<MDNode>(node.getOperand(index));
      if (auto *type = dyn_cast_or_null<DICompositeType>(operand); type && types == Types::Declare) {
        operand = getReplacement(*type);
        node.replaceOperandWith(index, operand);
      }
      if (operand)
        nodes.insert({operand, unit});
    }
  }

  // Returns the one declaration that stands for `type`, or `type` itself if a debugger would not find its definition.
  DICompositeType *getReplacement(DICompositeType &type) {
    DICompositeType *&replacement = replacements[&type];
    if (!replacement)
      replacement = isFoundByName(type) ? createDeclaration(type) : &type;
    return replacement;
  }

  void addVariable(GlobalVariable &variable) {
    SmallVector<DIGlobalVariableExpression *> expressions;
    variable.getDebugInfo(expressions);
    for (DIGlobalVariableExpression *expression : expressions)
      add(expression);
  }

  // Adds the debug information of a variable that is not among the definitions, if it is static in a file or a
  // function.
  void addIfImportedStatic(GlobalVariable &variable) {
    SmallVector<DIGlobalVariableExpression *> expressions;
    variable.getDebugInfo(expressions);
    for (DIGlobalVariableExpression *expression : expressions)
      if (expression->getVariable()->isLocalToUnit() || getEnclosingFunction(expression)) {
        add(expression);
        importedStatics.push_back({&variable, expression});
      }
  }

  void addFunction(Function &function) {
    add(function.getSubprogram());
    for (Instruction &instruction : instructions(function)) {
      add(instruction.getDebugLoc().getAsMDNode());
      add(instruction.getMetadata(LLVMContext::MD_loop));
      for (DbgRecord &record : instruction.getDbgRecordRange()) {
        add(record.getDebugLoc().getAsMDNode());
        if (auto *variable = dyn_cast<DbgVariableRecord>(&record))
          add(variable->getRawVariable());
      }
      for (Value *operand : instruction.operands())
        addOperand(operand);
    }
  }

  // Adds the debug information that an instruction's operand leads to, looking into constant expressions and
  // aggregates.
  void addOperand(Value *operand) {
    if (auto *wrapped = dyn_cast<MetadataAsValue>(operand))
      return add(wrapped->getMetadata());
    auto *constant = dyn_cast<Constant>(operand);
    if (!constant || !seenConstants.insert(constant).second)
      return;
    if (auto *variable = dyn_cast<GlobalVariable>(constant)) {
      addIfImportedStatic(*variable);
    } else if (auto *callee = dyn_cast<Function>(constant)) {
      // A declaration has debug information for the sake of its call sites.
      if (callee->isDeclaration())
        add(callee->getSubprogram());
    } else if (isa<ConstantExpr, ConstantAggregate>(constant)) {
      for (Value *inner : constant->operands())
        addOperand(inner);
    }
  }
};

// Saves the `!dbg` of the imported statics of `own` in named metadata, for `OfflinkDescribeImportedVariables`.
void recordImportedStatics(Module &module, const ReachableDebugInfo &own) {
  for (auto [variable, expression] : own.importedStatics) {
    MDNode *pair = MDTuple::get(module.getContext(), {ValueAsMetadata::get(variable), expression});
    module.getOrInsertNamedMetadata(importedVariablesName)->addOperand(pair);
  }
}

// Returns whether an entry of a unit's lists is a variable that `reachable` holds, or is local to a function that
// `reachable` holds.
bool belongsTo(const ReachableDebugInfo &reachable, MDNode *entry) {
  auto *expression = dyn_cast<DIGlobalVariableExpression>(entry);
  if (expression && reachable.contains(expression->getVariable()))
    return true;
  DISubprogram *function = getEnclosingFunction(entry);
  return function && reachable.contains(function);
}

// Returns whether the module has debug information that is safe to walk. LLVM strips broken debug information only when
// it has read the whole module.
bool hasValidDebugInfo(Module &module) {
  bool isBroken = false;
  verifyModule(module, nullptr, &isBroken);
  return !isBroken && !module.debug_compile_units().empty();
}

bool hasFullDebugInfo(const DICompileUnit *unit) { return unit && unit->getEmissionKind() == DICompileUnit::FullDebug; }

// Returns the module's first unit with full debug information, or null.
DICompileUnit *findFirstFullUnit(Module &module) {
  for (DICompileUnit *unit : module.debug_compile_units())
    if (hasFullDebugInfo(unit))
      return unit;
  return nullptr;
}

// Adds one small retained type to a module whose units would describe nothing. LLVM writes no DWARF for such a unit,
// and ptxas warns if a module has a unit and no DWARF.
void avoidEmptyDwarf(Module &module, ArrayRef<GlobalValue *> definitions) {
  for (GlobalValue *definition : definitions) {
    auto *function = dyn_cast<Function>(definition);
    if (function && function->getSubprogram() && hasFullDebugInfo(function->getSubprogram()->getUnit()))
      return;
  }
  DICompileUnit *firstFull = findFirstFullUnit(module);
  if (!firstFull)
    return;
  for (DICompileUnit *unit : module.debug_compile_units())
    if (!getListEntries(*unit).empty())
      return;

  DIType *byte = DIBuilder(module).createBasicType("unsigned char", /*SizeInBits=*/8, dwarf::DW_ATE_unsigned_char);
  firstFull->replaceRetainedTypes(MDTuple::get(module.getContext(), {byte}));
}

// Makes this object define the types that the other objects only declare. Each such type joins the retained types of
// the unit from which it was reached, or of the first full unit if that unit is unknown or lacks full debug
// information.
void retainDeclaredTypes(Module &module, const ReachableDebugInfo &others) {
  DICompileUnit *firstFull = findFirstFullUnit(module);
  if (!firstFull)
    return;
  MapVector<DICompileUnit *, SetVector<Metadata *>> retained;
  for (DICompileUnit *unit : module.debug_compile_units())
    for (DIScope *type : unit->getRetainedTypes())
      retained[unit].insert(type);
  for (auto [node, unit] : others.nodes)
    if (auto *type = dyn_cast<DICompositeType>(node); type && isFoundByName(*type))
      retained[hasFullDebugInfo(unit) ? unit : firstFull].insert(type);
  for (auto &[unit, types] : retained)
    unit->replaceRetainedTypes(MDTuple::get(module.getContext(), types.getArrayRef()));
}

// Takes out of `llvm.dbg.cu` each unit that is not in `needed`. The code that some backends generate, or the options
// that they ask their assembler for, depend on which emission kinds (such as line tables only) the module's units have.
// So one unit of each kind stays.
void dropCompileUnits(Module &module, const SmallPtrSetImpl<MDNode *> &needed) {
  NamedMDNode *list = module.getNamedMetadata("llvm.dbg.cu");
  SmallVector<DICompileUnit *> units;
  SmallSetVector<unsigned, 4> keptKinds;
  for (MDNode *unit : list->operands()) {
    units.push_back(cast<DICompileUnit>(unit));
    if (needed.contains(unit))
      keptKinds.insert(units.back()->getEmissionKind());
  }
  list->clearOperands();
  for (DICompileUnit *unit : units)
    // `insert` returns true only for the first unit of a kind that no needed unit has.
    if (needed.contains(unit) || keptKinds.insert(unit->getEmissionKind()))
      list->addOperand(unit);
}

ArrayRef<GlobalValue *> unwrapGlobals(LLVMValueRef *values, size_t count) {
  if (!count)
    return {};
  return {unwrap<GlobalValue>(values, count), count};
}

} // namespace

extern "C" {

// Makes the modules of `context` share one `DICompositeType` for each identifier, as in LTO.
void OfflinkEnableDebugTypeOdrUniquing(LLVMContextRef context) { unwrap(context)->enableDebugTypeODRUniquing(); }

// Reduces the debug information to what the definitions `ownValues` need, with declarations in place of classes.
void OfflinkKeepOwnDebugInfo(LLVMModuleRef handle, LLVMValueRef *ownValues, size_t ownCount) {
  Module &module = *unwrap(handle);
  if (!hasValidDebugInfo(module))
    return;
  ReachableDebugInfo own(unwrapGlobals(ownValues, ownCount), ReachableDebugInfo::Types::Declare);
  recordImportedStatics(module, own);

  SmallPtrSet<MDNode *, 8> neededUnits;
  for (DICompileUnit *unit : module.debug_compile_units()) {
    bool isReached = own.contains(unit);
    filterLists(*unit, [&](MDNode *entry) { return belongsTo(own, entry) || (isReached && affectsNameLookup(entry)); });
    for (MDNode *entry : getListEntries(*unit)) {
      own.add(entry, unit);
      neededUnits.insert(unit);
    }
    // Macros stay with the code, since a debugger looks for them only in the unit where the program has stopped.
    if (!isReached)
      unit->replaceMacros(nullptr);
  }
  for (MDNode *node : make_first_range(own.nodes))
    if (isa<DICompileUnit>(node))
      neededUnits.insert(node);
  dropCompileUnits(module, neededUnits);
  avoidEmptyDwarf(module, unwrapGlobals(ownValues, ownCount));
}

// Keeps the debug information of the definitions `ownValues`, and all that is common. Drops the list entries that
// belong only to `otherValues`, the definitions of other objects, and retains the classes that those objects only
// declare.
void OfflinkKeepCommonDebugInfo(LLVMModuleRef handle, LLVMValueRef *ownValues, size_t ownCount,
                                LLVMValueRef *otherValues, size_t otherCount) {
  Module &module = *unwrap(handle);
  if (!hasValidDebugInfo(module))
    return;
  ReachableDebugInfo own(unwrapGlobals(ownValues, ownCount), ReachableDebugInfo::Types::Keep);
  recordImportedStatics(module, own);
  ReachableDebugInfo others(unwrapGlobals(otherValues, otherCount), ReachableDebugInfo::Types::Keep);

  SmallVector<std::pair<MDNode *, DICompileUnit *>> leftToOthers;
  for (DICompileUnit *unit : module.debug_compile_units())
    filterLists(*unit, [&](MDNode *entry) {
      if (belongsTo(own, entry) || !belongsTo(others, entry))
        return true;
      leftToOthers.push_back({entry, unit});
      return false;
    });
  // The other objects get these entries, and only declare the types of these entries as well.
  for (auto [entry, unit] : leftToOthers)
    others.add(entry, unit);
  retainDeclaredTypes(module, others);
  avoidEmptyDwarf(module, unwrapGlobals(ownValues, ownCount));
}

// Appends `.<size in bits>` to the identifier of each composite type, so that ODR uniquing merges only types of one
// size.
void OfflinkAddSizesToTypeIdentifiers(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SmallVector<GlobalValue *> globals(make_pointer_range(module.global_values()));
  ReachableDebugInfo all(globals, ReachableDebugInfo::Types::Keep);
  for (DICompileUnit *unit : module.debug_compile_units())
    for (MDNode *entry : getListEntries(*unit))
      all.add(entry);
  for (MDNode *node : make_first_range(all.nodes)) {
    auto *type = dyn_cast<DICompositeType>(node);
    if (!type || !type->getRawIdentifier() || !type->getSizeInBits())
      continue;
    // The size follows a dot, so that the identifier is still a valid mangling.
    std::string suffix = "." + std::to_string(type->getSizeInBits());
    MDString *old = type->getRawIdentifier();
    if (old->getString().ends_with(suffix))
      continue;
    // The search for the identifier goes from the last operand backwards, since the type's name is an earlier operand
    // and may be the same string.
    unsigned index = type->getNumOperands() - 1;
    while (type->getOperand(index) != old)
      --index;
    type->replaceOperandWith(index, MDString::get(module.getContext(), old->getString().str() + suffix));
  }
}

// Empties each unit with full debug information that has no function definition. The lists of such a unit move to the
// first full unit that has a definition, and the macros of the emptied unit are dropped.
void OfflinkEmptyUnitsWithoutCode(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SetVector<DICompileUnit *> withCode;
  for (Function &function : module)
    if (!function.isDeclaration() && function.getSubprogram() && hasFullDebugInfo(function.getSubprogram()->getUnit()))
      withCode.insert(function.getSubprogram()->getUnit());
  if (withCode.empty())
    return;
  DICompileUnit &receiver = *withCode.front();
  for (DICompileUnit *unit : module.debug_compile_units()) {
    if (!hasFullDebugInfo(unit) || withCode.contains(unit))
      continue;
    moveLists(*unit, receiver);
    unit->replaceMacros(nullptr);
  }
}

// Gives the variables that have become declarations the `!dbg` that `recordImportedStatics` saved.
void OfflinkDescribeImportedVariables(LLVMModuleRef handle) {
  NamedMDNode *pairs = unwrap(handle)->getNamedMetadata(importedVariablesName);
  if (!pairs)
    return;
  for (MDNode *pair : pairs->operands()) {
    auto *variable = mdconst::dyn_extract_or_null<GlobalVariable>(pair->getOperand(0));
    if (variable && variable->isDeclaration())
      variable->addDebugInfo(cast<DIGlobalVariableExpression>(pair->getOperand(1)));
  }
  pairs->eraseFromParent();
}
}

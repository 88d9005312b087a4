// Divides the debug information of a module among the objects that are cut from it. `debug_info.rs` has the rules.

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

// Rows of a variable and its `!dbg`, which is dropped with the variable's definition and must then be put back.
constexpr StringLiteral ImportedVariablesTable = "offlink.imported.variables";

// Whether a debugger that meets a declaration of `type` finds this very definition by its name in another unit.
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

// A declaration of `type`, as clang writes one for a class that another file defines.
DICompositeType *declare(const DICompositeType &type) {
  TempDIType declaration = type.cloneWithFlags(DINode::FlagFwdDecl | (type.getFlags() & DINode::FlagNonTrivial));
  // With -gsimple-template-names, the debugger needs the template's arguments to rebuild the name.
  bool namesItsArguments = type.getName().contains('<');
  for (unsigned at = 0; at < type.getNumOperands(); ++at) {
    Metadata *operand = type.getOperand(at);
    bool isDropped = operand == type.getRawElements() || operand == type.getRawVTableHolder() ||
                     (namesItsArguments && operand == type.getRawTemplateParams());
    // The class that holds the virtual table may also be the scope.
    if (isDropped && operand != type.getRawScope())
      declaration->replaceOperandWith(at, nullptr);
  }
  return cast<DICompositeType>(MDNode::replaceWithDistinct(std::move(declaration)));
}

// An entry of a compile unit's lists may be local to a function, such as a `static` variable. Null for any other.
DISubprogram *enclosingFunction(MDNode *entry) {
  DIScope *scope = nullptr;
  if (auto *expression = dyn_cast<DIGlobalVariableExpression>(entry))
    scope = expression->getVariable()->getScope();
  else if (auto *type = dyn_cast<DIType>(entry))
    scope = type->getScope();
  while (scope && !isa<DILocalScope>(scope))
    scope = scope->getScope();
  return scope ? cast<DILocalScope>(scope)->getSubprogram() : nullptr;
}

// Whether `entry` is a `using namespace`, a namespace alias or the `using` of a variable. A debugger looks for those
// only in the unit where the program has stopped.
bool steersNameLookup(MDNode *entry) {
  auto *imported = dyn_cast<DIImportedEntity>(entry);
  return imported && !isa_and_nonnull<DISubprogram, DIType>(imported->getEntity());
}

// The entries of the lists of `unit`, short of its macros.
SmallVector<MDNode *> entriesOf(const DICompileUnit &unit) {
  SmallVector<MDNode *> entries;
  append_range(entries, unit.getEnumTypes());
  append_range(entries, unit.getRetainedTypes());
  append_range(entries, unit.getGlobalVariables());
  append_range(entries, unit.getImportedEntities());
  return entries;
}

// Replaces each list of `unit` with the entries that `keep` accepts.
void filterLists(DICompileUnit &unit, function_ref<bool(MDNode *)> keep) {
  auto filter = [&](auto list) -> MDTuple * {
    SmallVector<Metadata *> kept;
    for (MDNode *entry : list)
      if (entry && keep(entry))
        kept.push_back(entry);
    return kept.empty() ? nullptr : MDTuple::get(unit.getContext(), kept);
  };
  unit.replaceEnumTypes(filter(unit.getEnumTypes()));
  unit.replaceRetainedTypes(filter(unit.getRetainedTypes()));
  unit.replaceGlobalVariables(filter(unit.getGlobalVariables()));
  unit.replaceImportedEntities(filter(unit.getImportedEntities()));
}

// The debug information that some definitions lead to, short of the lists of their compile units.
class Reach {
public:
  enum class Types { Keep, Declare };

  // With `Types::Declare`, each type that is found by its name is replaced with a declaration where it is met.
  Reach(ArrayRef<GlobalValue *> definitions, Types types)
      : types(types), seenConstants(definitions.begin(), definitions.end()) {
    for (GlobalValue *definition : definitions)
      if (auto *function = dyn_cast<Function>(definition))
        addFunction(*function);
      else if (auto *variable = dyn_cast<GlobalVariable>(definition))
        addVariable(*variable);
  }

  // Each node, with the compile unit from which it was first reached, if that is known.
  MapVector<MDNode *, DICompileUnit *> nodes;
  // The statics that the functions use and that are not among the definitions. Two files may each have a static of one
  // name, and a debugger prefers the one in the unit where the program has stopped. So their users describe them too.
  SmallVector<std::pair<GlobalVariable *, DIGlobalVariableExpression *>> importedStatics;

  bool contains(MDNode *node) const { return nodes.contains(node); }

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

  void visit(MDNode &node, DICompileUnit *unit) {
    if (isa<DICompileUnit>(node))
      return;
    if (auto *variable = dyn_cast<DILocalVariable>(&node))
      unit = variable->getScope()->getSubprogram()->getUnit();
    else if (auto *function = dyn_cast<DISubprogram>(&node); function && function->getUnit())
      unit = function->getUnit();
    for (unsigned at = 0; at < node.getNumOperands(); ++at) {
      auto *operand = dyn_cast_or_null<MDNode>(node.getOperand(at));
      if (auto *type = dyn_cast_or_null<DICompositeType>(operand); type && types == Types::Declare) {
        operand = replacementOf(*type);
        node.replaceOperandWith(at, operand);
      }
      if (operand)
        nodes.insert({operand, unit});
    }
  }

  DICompositeType *replacementOf(DICompositeType &type) {
    DICompositeType *&replacement = replacements[&type];
    if (!replacement)
      replacement = isFoundByName(type) ? declare(type) : &type;
    return replacement;
  }

  void addVariable(GlobalVariable &variable) {
    SmallVector<DIGlobalVariableExpression *> expressions;
    variable.getDebugInfo(expressions);
    for (DIGlobalVariableExpression *expression : expressions)
      add(expression);
  }

  void addImport(GlobalVariable &variable) {
    SmallVector<DIGlobalVariableExpression *> expressions;
    variable.getDebugInfo(expressions);
    for (DIGlobalVariableExpression *expression : expressions)
      if (expression->getVariable()->isLocalToUnit() || enclosingFunction(expression)) {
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

  void addOperand(Value *operand) {
    if (auto *wrapped = dyn_cast<MetadataAsValue>(operand))
      return add(wrapped->getMetadata());
    auto *constant = dyn_cast<Constant>(operand);
    if (!constant || !seenConstants.insert(constant).second)
      return;
    if (auto *variable = dyn_cast<GlobalVariable>(constant)) {
      addImport(*variable);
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

void noteImportedStatics(Module &module, const Reach &own) {
  for (auto [variable, expression] : own.importedStatics) {
    MDNode *row = MDTuple::get(module.getContext(), {ValueAsMetadata::get(variable), expression});
    module.getOrInsertNamedMetadata(ImportedVariablesTable)->addOperand(row);
  }
}

// Whether an entry of a compile unit's lists is about a variable or a function that `reach` holds.
bool belongsTo(const Reach &reach, MDNode *entry) {
  if (auto *expression = dyn_cast<DIGlobalVariableExpression>(entry); expression && reach.contains(expression->getVariable()))
    return true;
  DISubprogram *function = enclosingFunction(entry);
  return function && reach.contains(function);
}

// Whether the module has debug information that is safe to walk. LLVM strips what is broken when it has read all.
bool hasValidDebugInfo(Module &module) {
  bool isBroken = false;
  verifyModule(module, nullptr, &isBroken);
  return !isBroken && !module.debug_compile_units().empty();
}

bool isFull(const DICompileUnit *unit) { return unit && unit->getEmissionKind() == DICompileUnit::FullDebug; }

// LLVM writes no DWARF for a unit that describes nothing, and ptxas warns if a module has a unit and no DWARF.
// Such a module therefore gets one small type.
void avoidEmptyDwarf(Module &module, ArrayRef<GlobalValue *> definitions) {
  for (GlobalValue *definition : definitions)
    if (auto *function = dyn_cast<Function>(definition); function && function->getSubprogram())
      if (isFull(function->getSubprogram()->getUnit()))
        return;
  auto units = module.debug_compile_units();
  auto firstFull = find_if(units, isFull);
  if (firstFull == units.end() || any_of(units, [](DICompileUnit *unit) { return !entriesOf(*unit).empty(); }))
    return;
  DIType *byte = DIBuilder(module).createBasicType("unsigned char", 8, dwarf::DW_ATE_unsigned_char);
  (*firstFull)->replaceRetainedTypes(MDTuple::get(module.getContext(), {byte}));
}

// Adds to the retained types of their compile units the types that other objects only declare.
void retainDeclaredTypes(Module &module, const Reach &others) {
  auto units = module.debug_compile_units();
  auto firstFull = find_if(units, isFull);
  if (firstFull == units.end())
    return;
  MapVector<DICompileUnit *, SetVector<Metadata *>> retained;
  for (DICompileUnit *unit : units)
    for (DIScope *type : unit->getRetainedTypes())
      retained[unit].insert(type);
  for (auto [node, unit] : others.nodes)
    if (auto *type = dyn_cast<DICompositeType>(node); type && isFoundByName(*type))
      retained[isFull(unit) ? unit : *firstFull].insert(type);
  for (auto &[unit, types] : retained)
    unit->replaceRetainedTypes(MDTuple::get(module.getContext(), types.getArrayRef()));
}

// Takes out of `llvm.dbg.cu` each unit that is not in `needed`. Some backends generate other code, or ask their
// assembler to, if a module has any unit of some emission kind. So one of each kind stays.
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
    if (needed.contains(unit) || keptKinds.insert(unit->getEmissionKind()))
      list->addOperand(unit);
}

ArrayRef<GlobalValue *> globalsAt(LLVMValueRef *values, size_t count) {
  if (!count)
    return {};
  return {unwrap<GlobalValue>(values, count), count};
}

} // namespace

extern "C" {

void OfflinkEnableDebugTypeOdrUniquing(LLVMContextRef context) { unwrap(context)->enableDebugTypeODRUniquing(); }

void OfflinkKeepOwnDebugInfo(LLVMModuleRef handle, LLVMValueRef *ownValues, size_t ownCount) {
  Module &module = *unwrap(handle);
  if (!hasValidDebugInfo(module))
    return;
  Reach own(globalsAt(ownValues, ownCount), Reach::Types::Declare);
  noteImportedStatics(module, own);

  SmallPtrSet<MDNode *, 8> neededUnits;
  for (DICompileUnit *unit : module.debug_compile_units()) {
    bool isReached = own.contains(unit);
    filterLists(*unit, [&](MDNode *entry) { return belongsTo(own, entry) || (isReached && steersNameLookup(entry)); });
    for (MDNode *entry : entriesOf(*unit)) {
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
  avoidEmptyDwarf(module, globalsAt(ownValues, ownCount));
}

void OfflinkKeepCommonDebugInfo(LLVMModuleRef handle, LLVMValueRef *ownValues, size_t ownCount, LLVMValueRef *otherValues,
                                size_t otherCount) {
  Module &module = *unwrap(handle);
  if (!hasValidDebugInfo(module))
    return;
  Reach own(globalsAt(ownValues, ownCount), Reach::Types::Keep);
  noteImportedStatics(module, own);
  Reach others(globalsAt(otherValues, otherCount), Reach::Types::Keep);

  SmallVector<std::pair<MDNode *, DICompileUnit *>> leftToOthers;
  for (DICompileUnit *unit : module.debug_compile_units())
    filterLists(*unit, [&](MDNode *entry) {
      if (belongsTo(own, entry) || !belongsTo(others, entry))
        return true;
      leftToOthers.push_back({entry, unit});
      return false;
    });
  // The objects that get these entries only declare their types too.
  for (auto [entry, unit] : leftToOthers)
    others.add(entry, unit);
  retainDeclaredTypes(module, others);
  avoidEmptyDwarf(module, globalsAt(ownValues, ownCount));
}

void OfflinkAddSizesToTypeIdentifiers(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SmallVector<GlobalValue *> globals(make_pointer_range(module.global_values()));
  Reach all(globals, Reach::Types::Keep);
  for (DICompileUnit *unit : module.debug_compile_units())
    for (MDNode *entry : entriesOf(*unit))
      all.add(entry);
  for (MDNode *node : make_first_range(all.nodes)) {
    auto *type = dyn_cast<DICompositeType>(node);
    if (!type || !type->getRawIdentifier() || !type->getSizeInBits())
      continue;
    // After a dot, so that the identifier is still a valid mangling.
    std::string suffix = "." + std::to_string(type->getSizeInBits());
    MDString *old = type->getRawIdentifier();
    if (old->getString().ends_with(suffix))
      continue;
    // The name comes earlier among the operands, and may be the same string.
    unsigned at = type->getNumOperands() - 1;
    while (type->getOperand(at) != old)
      --at;
    type->replaceOperandWith(at, MDString::get(module.getContext(), old->getString().str() + suffix));
  }
}

void OfflinkEmptyUnitsWithoutCode(LLVMModuleRef handle) {
  Module &module = *unwrap(handle);
  SetVector<DICompileUnit *> withCode;
  for (Function &function : module)
    if (!function.isDeclaration() && function.getSubprogram() && isFull(function.getSubprogram()->getUnit()))
      withCode.insert(function.getSubprogram()->getUnit());
  if (withCode.empty())
    return;
  DICompileUnit &heir = *withCode.front();
  auto joined = [&](Metadata *own, Metadata *added) {
    return cast_or_null<MDTuple>(MDNode::concatenate(cast_or_null<MDNode>(own), cast_or_null<MDNode>(added)));
  };
  for (DICompileUnit *unit : module.debug_compile_units()) {
    if (!isFull(unit) || withCode.contains(unit))
      continue;
    heir.replaceEnumTypes(joined(heir.getRawEnumTypes(), unit->getRawEnumTypes()));
    heir.replaceRetainedTypes(joined(heir.getRawRetainedTypes(), unit->getRawRetainedTypes()));
    heir.replaceGlobalVariables(joined(heir.getRawGlobalVariables(), unit->getRawGlobalVariables()));
    heir.replaceImportedEntities(joined(heir.getRawImportedEntities(), unit->getRawImportedEntities()));
    filterLists(*unit, [](MDNode *) { return false; });
    unit->replaceMacros(nullptr);
  }
}

void OfflinkDescribeImportedVariables(LLVMModuleRef handle) {
  NamedMDNode *table = unwrap(handle)->getNamedMetadata(ImportedVariablesTable);
  if (!table)
    return;
  for (MDNode *row : table->operands())
    if (auto *variable = mdconst::dyn_extract_or_null<GlobalVariable>(row->getOperand(0)); variable && variable->isDeclaration())
      variable->addDebugInfo(cast<DIGlobalVariableExpression>(row->getOperand(1)));
  table->eraseFromParent();
}
}

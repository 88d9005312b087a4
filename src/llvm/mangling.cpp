// Questions about names in the Itanium C++ ABI's mangling, which LLVM's own parser answers.

#include "mangling.h"
#include "shim.h"

#include "llvm/Demangle/ItaniumDemangle.h"

namespace {

using llvm::itanium_demangle::Node;

// Parses a mangled name, and notes where the unqualified names within it end, and whether it involves a local or
// unnamed entity. The base class calls these methods in place of its own (CRTP), so they see each production as it is
// parsed.
class NameParser : public llvm::itanium_demangle::AbstractManglingParser<NameParser, NodeAllocator> {
  // The `NameState` that the base class passes while it parses the name of the symbol itself. The name of a type is
  // parsed with a null state, and a symbol in a template argument with another state.
  NameState *outermost = nullptr;
  const char *const start = First;

public:
  // The end of the last <unqualified-name> in the name of the symbol itself, as opposed to those of its types.
  const char *endOfSymbolName = nullptr;
  // The end of the last <unqualified-name> of all.
  const char *endOfLastName = nullptr;
  // Whether the name involves a <local-name> or an <unnamed-type-name>, which includes lambdas.
  bool hasLocalOrUnnamed = false;

  explicit NameParser(llvm::StringRef mangled) : AbstractManglingParser(mangled.begin(), mangled.end()) {}

  // Parses the whole name, and returns whether it is a valid mangling that starts with `_Z`.
  bool parseSymbol() { return numLeft() <= maxMangledLength && look(0) == '_' && look(1) == 'Z' && parse(); }

  Node *parseName(NameState *state = nullptr) {
    // `First` is the parser's position, and the name of the symbol itself directly follows `_Z`.
    if (First == start + strlen("_Z"))
      outermost = state;
    return AbstractManglingParser::parseName(state);
  }

  Node *parseUnqualifiedName(NameState *state, Node *scope, llvm::itanium_demangle::ModuleName *module) {
    Node *name = AbstractManglingParser::parseUnqualifiedName(state, scope, module);
    endOfLastName = First;
    if (state && state == outermost)
      endOfSymbolName = First;
    return name;
  }

  Node *parseLocalName(NameState *state) {
    hasLocalOrUnnamed = true;
    return AbstractManglingParser::parseLocalName(state);
  }

  Node *parseUnnamedTypeName(NameState *state) {
    hasLocalOrUnnamed = true;
    return AbstractManglingParser::parseUnnamedTypeName(state);
  }
};

} // namespace

bool hasOnlyGlobalNames(llvm::StringRef mangled) {
  NameParser parser(mangled);
  return parser.parseSymbol() && !parser.hasLocalOrUnnamed;
}

// Returns the offset in `mangled` at which an <abi-tag> may be inserted, or 0 if there is none.
extern "C" size_t OfflinkOffsetForAbiTag(const Text *mangled) {
  NameParser parser(mangled->ref());
  if (!parser.parseSymbol())
    return 0;
  // A special name, such as a virtual table's, has no name of its own. The tag then goes on the class or variable that
  // the special name belongs to.
  const char *end = parser.endOfSymbolName ? parser.endOfSymbolName : parser.endOfLastName;
  return end ? end - mangled->data : 0;
}

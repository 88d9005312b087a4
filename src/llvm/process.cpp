// What LLVM's C API lacks for the state of the whole process (targets and `cl::opt` options), and for regular
// expressions.

#include "shim.h"

#include "llvm/ADT/StringSet.h"
#include "llvm/CodeGen/CommandFlags.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace {

// Registers the options of `codegen::RegisterCodeGenFlags`, and returns the names that this adds. Call it only once.
StringSet<> registerCodeGenFlags() {
  auto &options = cl::getRegisteredOptions();
  StringSet<> before;
  for (const auto &option : options)
    before.insert(option.second->ArgStr);

  static codegen::RegisterCodeGenFlags flags;

  StringSet<> added;
  for (const auto &option : options)
    if (!before.contains(option.second->ArgStr))
      added.insert(option.second->ArgStr);
  return added;
}

} // namespace

extern "C" {

// Registers every backend of this LLVM. The C API has these calls only as inline functions, which Rust cannot link to.
void OfflinkInitializeTargets() {
  InitializeAllTargetInfos();
  InitializeAllTargets();
  InitializeAllTargetMCs();
  InitializeAllAsmPrinters();
  InitializeAllAsmParsers();
  InitializeAllDisassemblers();
}

// Returns whether `pattern` matches anywhere in `text`. For an invalid pattern, appends the reason to `message`.
bool OfflinkRegexMatches(const Text *pattern, const Text *text, void *message) {
  Regex regex(pattern->ref());
  std::string error;
  if (regex.isValid(error))
    return regex.match(text->ref());
  append(message, error);
  return false;
}

// Runs `cl::ParseCommandLineOptions`. Unlike LLVMParseCommandLineOptions, it returns false on failure, and appends
// LLVM's errors to `message`.
bool OfflinkParseOptions(int count, const char *const *arguments, void *message) {
  std::string text;
  raw_string_ostream stream(text);
  bool parsed = cl::ParseCommandLineOptions(count, arguments, "", &stream);
  append(message, text);
  return parsed;
}

// Returns whether a `cl::opt` called `name` is registered.
bool OfflinkHasOption(const Text *name) { return cl::getRegisteredOptions().count(name->ref()); }

// Returns whether `name` is an option of `llvm/CodeGen/CommandFlags.h`, which only tools such as llc register and read.
bool OfflinkIsCodeGenFlag(const Text *name) {
  static std::optional<StringSet<>> flagNames;
  // Registering the flags is the only way to learn their names. That is put off until `name` is an unknown option,
  // since an option that LLVM has without the flags cannot be one of them.
  if (!flagNames && !OfflinkHasOption(name))
    flagNames = registerCodeGenFlags();
  return flagNames && flagNames->contains(name->ref());
}

// Expands the response file `argument` (`@file`) as LLVM's own parser does, and appends each resulting argument to
// `out` with a NUL after it. On failure, appends the reason instead and returns false.
bool OfflinkExpandOptionFile(const char *argument, void *out) {
  BumpPtrAllocator allocator;
  SmallVector<const char *, 0> arguments{argument};
  if (!succeeded(cl::ExpansionContext(allocator, cl::TokenizeGNUCommandLine).expandResponseFiles(arguments), out))
    return false;
  for (const char *expanded : arguments)
    append(out, std::string(expanded) + '\0');
  return true;
}
}

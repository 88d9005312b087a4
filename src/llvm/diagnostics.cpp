// Passes LLVM's diagnostics and optimization remarks to Rust, and writes remarks as YAML. The C API gives a diagnostic
// only as text, and cannot choose remarks by their pass.

#include "shim.h"

#include "llvm/IR/DiagnosticHandler.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/Remarks/Remark.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"
#include "llvm/Support/StringSaver.h"

using namespace llvm;

// `shim.rs` declares these four types with the same names and layout.

// A source location. `file` is empty if the location is not known.
struct RawLocation {
  Text directory, file;
  unsigned line = 0, column = 0;
};

struct RawRemarkArgument {
  Text key, value;
  RawLocation location;
};

enum class RawDiagnosticKind : int { Error, Warning, Note, Passed, Missed, Analysis };

// An error, warning or note, which has only a `message`, or a remark, which has all the other fields.
struct RawDiagnostic {
  RawDiagnosticKind kind;
  Text message, pass, name, function;
  RawLocation location;
  const RawRemarkArgument *arguments = nullptr;
  size_t argumentCount = 0;
};

// Copies `diagnostic` into `sink`. Defined in `context.rs`.
extern "C" void OfflinkReceiveDiagnostic(void *sink, const RawDiagnostic *diagnostic);

namespace {

// Converts a location for Rust. `strings` keeps the name of the directory alive.
RawLocation toRawLocation(const DiagnosticLocation &location, StringSaver &strings) {
  if (!location.isValid())
    return {};
  // LLVM has no getter for the directory. So the directory is the absolute path without the relative path at its end.
  StringRef directory = strings.save(location.getAbsolutePath());
  directory.consume_back(sys::path::remove_leading_dotslash(location.getRelativePath()));
  return {directory.rtrim('/'), location.getRelativePath(), location.getLine(), location.getColumn()};
}

std::optional<remarks::RemarkLocation> toRemarkLocation(const RawLocation &location) {
  if (!location.file.length)
    return std::nullopt;
  return remarks::RemarkLocation{location.file.ref(), location.line, location.column};
}

RawDiagnosticKind getRemarkKind(const DiagnosticInfoOptimizationBase &remark) {
  if (remark.isPassed())
    return RawDiagnosticKind::Passed;
  if (remark.isMissed())
    return RawDiagnosticKind::Missed;
  return RawDiagnosticKind::Analysis;
}

RawDiagnosticKind getMessageKind(DiagnosticSeverity severity) {
  if (severity == DS_Error)
    return RawDiagnosticKind::Error;
  if (severity == DS_Warning)
    return RawDiagnosticKind::Warning;
  return RawDiagnosticKind::Note;
}

remarks::Type toRemarkType(RawDiagnosticKind kind) {
  if (kind == RawDiagnosticKind::Passed)
    return remarks::Type::Passed;
  if (kind == RawDiagnosticKind::Missed)
    return remarks::Type::Missed;
  return remarks::Type::Analysis;
}

// Compiles a pattern for the names of passes. An empty pattern gives no filter, and so matches nothing.
std::optional<Regex> compileFilter(const Text &pattern) {
  if (!pattern.length)
    return std::nullopt;
  return Regex(pattern.ref());
}

bool matchesFilter(const std::optional<Regex> &filter, StringRef pass) { return filter && filter->match(pass); }

// Forwards the diagnostics of a context to Rust, so that LLVM neither prints them nor exits on an error.
class ForwardingHandler : public DiagnosticHandler {
  void *sink;
  // The patterns of -Rpass, -Rpass-missed and -Rpass-analysis.
  std::optional<Regex> passedFilter, missedFilter, analysisFilter;

  void forwardRemark(const DiagnosticInfoOptimizationBase &remark) const {
    // LLVM shows verbose remarks only for code that is hot according to a profile.
    if (!remark.isEnabled() || remark.isVerbose())
      return;

    BumpPtrAllocator allocator;
    StringSaver strings(allocator);
    SmallVector<RawRemarkArgument> arguments;
    for (const auto &argument : remark.getArgs())
      arguments.push_back({StringRef(argument.Key), StringRef(argument.Val), toRawLocation(argument.Loc, strings)});

    RawDiagnostic out;
    out.kind = getRemarkKind(remark);
    out.pass = StringRef(remark.getPassName());
    out.name = remark.getRemarkName();
    out.function = remark.getFunction().getName();
    out.location = toRawLocation(remark.getLocation(), strings);
    out.arguments = arguments.data();
    out.argumentCount = arguments.size();
    OfflinkReceiveDiagnostic(sink, &out);
  }

  void forwardMessage(const DiagnosticInfo &info) const {
    std::string message;
    raw_string_ostream stream(message);
    DiagnosticPrinterRawOStream printer(stream);
    info.print(printer);

    RawDiagnostic out;
    out.kind = getMessageKind(info.getSeverity());
    out.message = StringRef(message).rtrim();
    OfflinkReceiveDiagnostic(sink, &out);
  }

public:
  ForwardingHandler(void *sink, const Text &passed, const Text &missed, const Text &analysis)
      : sink(sink), passedFilter(compileFilter(passed)), missedFilter(compileFilter(missed)),
        analysisFilter(compileFilter(analysis)) {}

  // LLVM asks these methods which remarks are wanted.
  bool isPassedOptRemarkEnabled(StringRef pass) const override { return matchesFilter(passedFilter, pass); }
  bool isMissedOptRemarkEnabled(StringRef pass) const override { return matchesFilter(missedFilter, pass); }
  bool isAnalysisRemarkEnabled(StringRef pass) const override { return matchesFilter(analysisFilter, pass); }
  bool isAnyRemarkEnabled() const override { return passedFilter || missedFilter || analysisFilter; }

  // LLVM calls this for each diagnostic. The result true says that the diagnostic is handled, so LLVM neither prints it
  // nor exits.
  bool handleDiagnostics(const DiagnosticInfo &info) override {
    auto *remark = dyn_cast<DiagnosticInfoOptimizationBase>(&info);
    if (remark && info.getSeverity() == DS_Remark)
      forwardRemark(*remark);
    else
      forwardMessage(info);
    return true;
  }
};

} // namespace

extern "C" {

// Sends all later diagnostics of `context` to `sink`. A remark is sent if the name of its pass matches the pattern for
// its kind. An empty pattern matches nothing.
void OfflinkCollectDiagnostics(LLVMContextRef context, void *sink, const Text *passed, const Text *missed,
                               const Text *analysis) {
  unwrap(context)->setDiagnosticHandler(std::make_unique<ForwardingHandler>(sink, *passed, *missed, *analysis));
}

// Appends `raw` to `out` as one YAML document of an optimization record.
void OfflinkWriteRemarkYaml(const RawDiagnostic *raw, void *out) {
  remarks::Remark remark;
  remark.RemarkType = toRemarkType(raw->kind);
  remark.PassName = raw->pass.ref();
  remark.RemarkName = raw->name.ref();
  remark.FunctionName = raw->function.ref();
  remark.Loc = toRemarkLocation(raw->location);
  for (const RawRemarkArgument &argument : ArrayRef(raw->arguments, raw->argumentCount)) {
    remarks::Argument &copy = remark.Args.emplace_back();
    copy.Key = argument.key.ref();
    copy.Val = argument.value.ref();
    copy.Loc = toRemarkLocation(argument.location);
  }

  std::string yaml;
  raw_string_ostream stream(yaml);
  writeYaml(remark, stream);
  append(out, yaml);
}
}

// A Clang plugin that runs clang-tidy's checks while a file compiles, and writes their findings to <object>.lint.
//
// The clang-tidy program would instantiate every graph a second time, and then walk each of a template's thousands of
// instantiations. Here the checks walk the program's code with all its instantiations, and a few instantiations of each
// of the library's templates. They walk the library's text only if WEFT_LINT_LIBRARY is defined; lint.py does that.
#include <clang-tidy/ClangTidy.h>
#include <clang-tidy/ClangTidyModule.h>
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Support/CrashRecoveryContext.h>

#include <memory>
#include <string>
#include <vector>

namespace {

namespace tidy = clang::tidy;

constexpr int max_instantiations = 3;  // of one of the library's templates, in one file

bool is_instantiation(const clang::Decl* declaration) {
  if (const auto* function = dyn_cast<clang::FunctionDecl>(declaration)) return function->isTemplateInstantiation();
  if (const auto* record = dyn_cast<clang::CXXRecordDecl>(declaration))
    return clang::isTemplateInstantiation(record->getTemplateSpecializationKind());
  if (const auto* variable = dyn_cast<clang::VarDecl>(declaration))
    return clang::isTemplateInstantiation(variable->getTemplateSpecializationKind());
  return false;
}

class linter : public clang::ASTConsumer {
 public:
  linter(clang::CompilerInstance& compiler, llvm::StringRef file)
      : sources_(compiler.getSourceManager()), object_(compiler.getFrontendOpts().OutputFile) {
    for (const auto& [macro, is_undefined] : compiler.getPreprocessorOpts().Macros)
      if (macro == "WEFT_LINT_LIBRARY") walks_library_ = !is_undefined;
    context_.setDiagnosticsEngine(&engine_);
    checks_ = tidy::ClangTidyASTConsumerFactory(context_).createASTConsumer(compiler, file);
  }

  // Instantiated functions and variables come here too.
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl* declaration : group) {
      if (is_instantiation(declaration)) {
        sample(declaration);
      } else if (const origin from = origin_of(declaration);
                 from == origin::program || (from == origin::library && walks_library_)) {
        scope_.push_back(declaration);
      }
    }
    return true;
  }

  void HandleInterestingDecl(clang::DeclGroupRef /*from_precompiled_header*/) override {}

  void HandleTagDeclDefinition(clang::TagDecl* type) override {
    if (is_instantiation(type)) sample(type);
  }

  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl* variable) override { sample(variable); }

  void HandleTranslationUnit(clang::ASTContext& ast) override {
    if (ast.getDiagnostics().hasErrorOccurred()) return;
    std::error_code error;
    llvm::raw_fd_ostream report(object_.empty() ? "-" : object_ + ".lint", error);
    if (error) return;  // lint.py misses the report
    if (context_.getOptions().Checks.value_or("").empty()) report << "No .clang-tidy was found.\n";

    // Checks that fail must not take the build with them.
    llvm::CrashRecoveryContext::Enable();
    ast.setTraversalScope(scope_);
    if (!llvm::CrashRecoveryContext().RunSafely([&] { checks_->HandleTranslationUnit(ast); }))
      report << "A check crashed.\n";
    ast.setTraversalScope({ast.getTranslationUnitDecl()});

    for (const tidy::ClangTidyError& finding : findings_.take())
      report << place_of(finding.Message) << ": " << finding.Message.Message << " [" << finding.DiagnosticName << "]\n";
  }

 private:
  // CMake makes a precompiled header a system header, with all that it includes.
  enum class origin { system, library, program };

  [[nodiscard]] origin origin_of(const clang::Decl* declaration) const {
    const clang::SourceLocation place = sources_.getExpansionLoc(declaration->getLocation());
    if (place.isInvalid() || sources_.isInSystemHeader(place)) return origin::system;
    return sources_.getFilename(place).contains("include/weft/") ? origin::library : origin::program;
  }

  // An instantiation has its template's location.
  void sample(clang::Decl* instantiation) {
    if (origin_of(instantiation) == origin::library && ++sampled_[instantiation->getLocation()] <= max_instantiations)
      scope_.push_back(instantiation);
  }

  [[nodiscard]] std::string place_of(const clang::tooling::DiagnosticMessage& message) const {
    const auto file = sources_.getFileManager().getOptionalFileRef(message.FilePath);
    if (!file) return message.FilePath;
    return message.FilePath + ":" +
           std::to_string(sources_.getLineNumber(sources_.translateFile(*file), message.FileOffset));
  }

  const clang::SourceManager& sources_;
  std::string object_;
  bool walks_library_ = false;
  std::vector<clang::Decl*> scope_;
  llvm::DenseMap<clang::SourceLocation, int> sampled_;

  tidy::ClangTidyContext context_{std::make_unique<tidy::FileOptionsProvider>(
      tidy::ClangTidyGlobalOptions(), tidy::ClangTidyOptions::getDefaults(), tidy::ClangTidyOptions())};
  tidy::ClangTidyDiagnosticConsumer findings_{context_};
  clang::DiagnosticsEngine engine_{new clang::DiagnosticIDs, new clang::DiagnosticOptions, &findings_, false};
  std::unique_ptr<clang::ASTConsumer> checks_;
};

class lint_action : public clang::PluginASTAction {
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler,
                                                        llvm::StringRef file) override {
    return std::make_unique<linter>(compiler, file);
  }

  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

const clang::FrontendPluginRegistry::Add<lint_action> registration("weft-lint", "runs clang-tidy's checks");

}  // namespace

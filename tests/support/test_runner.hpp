// Runs doctest so that a case which checks nothing fails, and a case which is skipped is named.
// Include this after DOCTEST_CONFIG_IMPLEMENT, in the file that has main().
#pragma once

#include <doctest/doctest.h>

#include <cstdio>
#include <map>
#include <set>
#include <string>

namespace fencil::test {

class CaseAuditor : public doctest::IReporter {
 public:
  static inline int cases_without_checks = 0;

  explicit CaseAuditor(const doctest::ContextOptions& /*options*/) {}

  void test_case_start(const doctest::TestCaseData& data) override {
    current_ = data.m_name;
    started_suites_.insert(data.m_test_suite);
  }
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (stats.numAssertsCurrentTest > 0 || !stats.testCaseSuccess) return;
    ++cases_without_checks;
    std::printf("FAILED, since it checks nothing: %s\n", current_.c_str());
  }
  /// doctest also calls this for each case that a filter leaves out.
  void test_case_skipped(const doctest::TestCaseData& data) override {
    if (data.m_skip) skipped_.emplace(data.m_test_suite, data.m_name);
  }
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {
    for (const auto& [suite, name] : skipped_) {
      if (started_suites_.contains(suite)) std::printf("skipped: %s\n", name.c_str());
    }
  }

  void report_query(const doctest::QueryData& /*query*/) override {}
  void test_run_start() override {}
  void test_case_reenter(const doctest::TestCaseData& /*data*/) override {}
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}

 private:
  std::string current_;
  std::set<std::string> started_suites_;
  std::multimap<std::string, std::string> skipped_;
};

/// Returns the exit status.
inline int run_tests(int argc, char** argv) {
  doctest::registerReporter<CaseAuditor>("auditor", 0, false);
  const int status = doctest::Context(argc, argv).run();
  return CaseAuditor::cases_without_checks > 0 ? 1 : status;
}

}  // namespace fencil::test

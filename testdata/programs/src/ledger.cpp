// Everyday C++ on the standard library: deep inlining, lambdas, virtual calls, exceptions and cold code.
// large.py links many copies of it, each with another number in the namespace's name.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

namespace copy0000 {

struct Entry {
    std::string account;
    long long cents;
    int day;
    bool operator<(const Entry &other) const { return std::tie(day, account) < std::tie(other.day, other.account); }
};

struct Rule {
    virtual ~Rule() = default;
    virtual bool accepts(const Entry &entry) const = 0;
};

namespace {

template <class Test> struct RuleOf final : Rule {
    Test test;
    explicit RuleOf(Test test) : test(test) {}
    bool accepts(const Entry &entry) const override { return test(entry); }
};

template <class Test> std::unique_ptr<Rule> rule(Test test) { return std::make_unique<RuleOf<Test>>(test); }

Entry parse(const std::string &line) {
    size_t comma = line.find(',');
    if (comma == std::string::npos) throw std::invalid_argument("no comma in " + line);
    return {line.substr(0, comma), std::stoll(line.substr(comma + 1)), static_cast<int>(line.size() % 31)};
}

} // namespace

using Outcome = std::variant<Entry, std::string>;

std::deque<Outcome> read(const std::vector<std::string> &lines) {
    std::deque<Outcome> outcomes;
    for (const auto &line : lines) {
        try {
            outcomes.emplace_back(parse(line));
        } catch (const std::exception &error) {
            outcomes.emplace_front(error.what());
        }
    }
    return outcomes;
}

long long settle(const std::vector<std::string> &lines, const std::function<void(const Entry &)> &report) {
    std::vector<std::unique_ptr<Rule>> rules;
    rules.push_back(rule([](const Entry &entry) { return entry.cents != 0; }));
    rules.push_back(rule([&](const Entry &entry) { return entry.account.size() < lines.size(); }));
    std::unordered_map<std::string, std::vector<Entry>> accounts;
    for (auto &outcome : read(lines)) {
        auto *entry = std::get_if<Entry>(&outcome);
        if (entry && std::all_of(rules.begin(), rules.end(), [&](auto &rule) { return rule->accepts(*entry); }))
            accounts[entry->account].push_back(std::move(*entry));
    }
    std::map<Entry, std::shared_ptr<Entry>> largest;
    for (auto &[name, entries] : accounts) {
        std::stable_sort(entries.begin(), entries.end());
        std::for_each(entries.begin(), entries.end(), report);
        std::sort(entries.begin(), entries.end(), [](auto &a, auto &b) { return a.cents > b.cents; });
        largest[entries.front()] = std::make_shared<Entry>(entries.back());
    }
    return std::accumulate(largest.begin(), largest.end(), 0LL,
                           [](long long sum, auto &pair) { return sum + pair.second->cents; });
}

} // namespace copy0000

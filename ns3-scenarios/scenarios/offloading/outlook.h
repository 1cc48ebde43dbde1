// When the accepted tasks should reach their servers. The units work this out from their own
// decisions and from the uploads that end, so no vehicle signals anything for it.
#pragma once

#include <vector>

namespace v2xgym {

/// Times are in seconds.
struct Upload {
    int task;
    int unit;
    int server;
    double airtime;  ///< that is left, if it had its unit's radio to itself
    double relay;
    double work;
};

/// What one more task would meet, and what it would do to those that are under way.
struct Prospect {
    double seconds;  ///< until it is done
    double wait;     ///< at its server
    double uploadsDelayed;
    double tasksDelayed;  ///< at its server
    double unitRate;      ///< tasks a second that its unit has uploaded so far
    double serverRate;    ///< and that its server has been sent
};

/// It takes a unit's uploads to share its radio equally, and looks at no task that is yet to come.
class Outlook {
  public:
    explicit Outlook(int units)
        : m_uploads(units), m_relayed(units), m_sent(units), m_taken(units) {}

    void Count(int unit, int server) {
        ++m_sent[unit];
        ++m_taken[server];
    }
    void Begin(double now, const Upload& upload);
    void End(double now, int task, int unit, bool arrived);
    /// `busy` is how long its server needs for the tasks that have reached it.
    [[nodiscard]] Prospect Weigh(double now, const Upload& upload, double busy);

  private:
    struct Arrival {
        double at;
        double work;
    };

    void Advance(double now);
    /// Those that are bound for the server of `added`, in order, with times from now.
    [[nodiscard]] std::vector<Arrival> ArrivalsBeside(const Upload& added) const;

    double m_now = 0;
    std::vector<std::vector<Upload>> m_uploads;   ///< by unit, least airtime first
    std::vector<std::vector<Arrival>> m_relayed;  ///< by server
    std::vector<int> m_sent;                      ///< tasks, by unit
    std::vector<int> m_taken;                     ///< tasks, by server
};

}  // namespace v2xgym

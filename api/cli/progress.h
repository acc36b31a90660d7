#ifndef GEARSHIFT_API_CLI_PROGRESS_H_
#define GEARSHIFT_API_CLI_PROGRESS_H_

#include <mutex>
#include <string>

// A line on a terminal that says what a long command is doing. It appears after
// half a second, and only where stderr is a terminal.
namespace ge::cli {

// Starts a phase, such as "compiling". One thread calls these two.
void ShowProgress(std::string phase);
// How much of the phase is done, from 0 to 1.
void SetProgress(double fraction);

// Erases the line, and keeps it away while the result lives.
std::unique_lock<std::mutex> PauseProgress();
// Erases it until the next phase.
void EndProgress();

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_PROGRESS_H_

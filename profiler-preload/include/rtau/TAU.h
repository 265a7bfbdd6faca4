/* TAU's macros for C and C++, on rtau. Compile and link with `pkg-config --cflags --libs rtau`.
 *
 * A macro ends in a semicolon just where TAU's does, since programs rely on that. The functions are not for direct use. */
#ifndef RTAU_TAU_H
#define RTAU_TAU_H

/* Programs for TAU count on getting these with it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>
#include <unistd.h>

#include "../rtau.h"
#include "groups.h"
#include "lacking.h"

#ifdef __cplusplus
extern "C" {
#endif

void *rtau_tau_timer(const char *name, const char *type, TauGroup_t mask, const char *group, int iteration, int is_phase);
void rtau_tau_start(void *timer);
void rtau_tau_stop(void *timer);
void rtau_tau_stop_innermost(void);
void rtau_tau_start_named(const char *name, int is_phase, int is_dynamic);
void rtau_tau_stop_named(const char *name);
void rtau_tau_parameter(const char *name, long value);
void *rtau_tau_event(const char *name);
void rtau_tau_add_value(void *event, double value, int has_context);
void rtau_tau_set_context_of(void *event, int has_context);
TauGroup_t rtau_tau_group(const char *name);
TauGroup_t rtau_tau_enable_groups(TauGroup_t mask, int is_enabled);
void rtau_tau_enable(int is_enabled);
void rtau_tau_dump(const char *prefix);
void rtau_tau_init(int count, const char *const *arguments);
void rtau_tau_set_node(int node);
int rtau_tau_node(void);
void rtau_tau_set_context(int context);

#ifdef __cplusplus
}

extern "C++" {
#include <cxxabi.h>
#include <string>
#include <typeinfo>

namespace rtau_tau {

inline const char *text(const char *given) { return given; }
inline const char *text(const std::string &given) { return given.c_str(); }

inline std::string numbered(const std::string &name, int number) {
  char suffix[16];
  snprintf(suffix, sizeof suffix, " [%d]", number);
  return name + suffix;
}

inline std::string name_of(const std::type_info &type) {
  char *readable = abi::__cxa_demangle(type.name(), 0, 0, 0);
  std::string name = readable ? readable : type.name();
  free(readable);
  return name;
}

class Scope {
  void *timer;
  Scope(const Scope &);
  void operator=(const Scope &);

public:
  explicit Scope(void *given) : timer(given) { rtau_tau_start(timer); }
  ~Scope() { rtau_tau_stop(timer); }
};

}
}

#define RTAU_TEXT(given) rtau_tau::text(given)
/* In C++ this may also stand outside a function. */
#define RTAU_ONCE(variable, value) static void *variable = value;
#else
#define RTAU_TEXT(given) (given)
#define RTAU_ONCE(variable, value) static void *variable = 0; if (!variable) variable = value;
#endif

#define RTAU_TIMER(name, type, mask, group, iteration, is_phase) \
  rtau_tau_timer(RTAU_TEXT(name), RTAU_TEXT(type), (TauGroup_t)(mask), group, iteration, is_phase)
/* Only declarations that a jump may pass. */
#define RTAU_STATIC(variable, timer) static void *variable = 0; if (!variable) variable = timer;
#define RTAU_COUNTED(variable, name, type, mask, group, is_phase) \
  void *variable; { static int rtau_count = 0; variable = RTAU_TIMER(name, type, mask, group, ++rtau_count, is_phase); }

/* Set-up, of which rtau needs none */
#define TAU_PROFILE_INIT(argc, argv) rtau_tau_init(argc, (const char *const *)(argv));
#define TAU_INIT(argc, argv) rtau_tau_init(*(argc), (const char *const *)*(argv));
#define TAU_REGISTER_THREAD() rtau_tau_init(0, 0);
#define TAU_PROFILE_SET_NODE(node) rtau_tau_set_node(node);
#define TAU_PROFILE_GET_NODE() rtau_tau_node();
#define TAU_PROFILE_SET_CONTEXT(context) rtau_tau_set_context(context);
#define TAU_PROFILE_GET_CONTEXT() 0;
#define TAU_PROFILE_EXIT(message) rtau_metadata("TAU Exit Message", message);
#define TAU_PROFILE_STMT(statement) statement;

/* Timers */
#define TAU_START(name) rtau_tau_start_named(name, 0, 0)
#define TAU_STOP(name) rtau_tau_stop_named(name)
#define TAU_STATIC_TIMER_START TAU_START
#define TAU_STATIC_TIMER_STOP TAU_STOP
#define TAU_DYNAMIC_TIMER_START(name) rtau_tau_start_named(name, 0, 1);
#define TAU_DYNAMIC_TIMER_STOP(name) rtau_tau_stop_named(name);
#define TAU_PROFILE_TIMER(var, name, type, group) RTAU_STATIC(var, RTAU_TIMER(name, type, group, #group, 0, 0))
#define TAU_PROFILE_TIMER_DYNAMIC(var, name, type, group) void *var = RTAU_TIMER(name, type, group, #group, 0, 0);
#define TAU_PROFILE_DECLARE_TIMER(var) static void *var = 0;
#define TAU_PROFILE_CREATE_TIMER(var, name, type, group) (var) = (var) ? (var) : RTAU_TIMER(name, type, group, #group, 0, 0);
#define TAU_PROFILE_CREATE_DYNAMIC_AUTO(var, name, type, group) RTAU_COUNTED(var, name, type, group, #group, 0)
#define TAU_PROFILE_START(var) rtau_tau_start(var);
#define TAU_PROFILE_STOP(var) rtau_tau_stop(var);
#define TAU_PROFILER_CREATE(handle, name, type, group) handle = RTAU_TIMER(name, type, group, #group, 0, 0);
#define TAU_PROFILER_START(handle) rtau_tau_start(handle);
#define TAU_PROFILER_STOP(handle) rtau_tau_stop(handle);
#define TAU_GLOBAL_TIMER(timer, name, type, group) \
  void *TauGlobal##timer(void) { RTAU_STATIC(made, RTAU_TIMER(name, type, group, #group, 0, 0)) return made; }
#define TAU_GLOBAL_TIMER_EXTERNAL(timer) extern void *TauGlobal##timer(void);
#define TAU_GLOBAL_TIMER_START(timer) { rtau_tau_start(TauGlobal##timer()); }
#define TAU_GLOBAL_TIMER_STOP() rtau_tau_stop_innermost();
#define TAU_PROFILE_PARAM1L(value, name) rtau_tau_parameter(name, value)

/* Phases */
#define TAU_STATIC_PHASE_START(name) rtau_tau_start_named(name, 1, 0)
#define TAU_STATIC_PHASE_STOP(name) rtau_tau_stop_named(name)
#define TAU_DYNAMIC_PHASE_START(name) rtau_tau_start_named(name, 1, 1);
#define TAU_DYNAMIC_PHASE_STOP(name) rtau_tau_stop_named(name);
#define TAU_PHASE_CREATE_STATIC(var, name, type, group) \
  static void *var##finfo = 0; if (!var##finfo) var##finfo = RTAU_TIMER(name, type, group, #group, 0, 1)
#define TAU_PHASE_CREATE_DYNAMIC(var, name, type, group) void *var##finfo = RTAU_TIMER(name, type, group, #group, 0, 1)
#define TAU_PHASE_CREATE_DYNAMIC_AUTO(var, name, type, group) RTAU_COUNTED(var##finfo, name, type, group, #group, 1)
#define TAU_PHASE_START(var) rtau_tau_start(var##finfo)
#define TAU_PHASE_STOP(var) rtau_tau_stop(var##finfo)
#define TAU_GLOBAL_PHASE(timer, name, type, group) \
  void *TauGlobalPhase##timer(void) { RTAU_STATIC(made, RTAU_TIMER(name, type, group, #group, 0, 1)) return made; }
#define TAU_GLOBAL_PHASE_EXTERNAL(timer) extern void *TauGlobalPhase##timer(void)
#define TAU_GLOBAL_PHASE_START(timer) { rtau_tau_start(TauGlobalPhase##timer()); }
#define TAU_GLOBAL_PHASE_STOP(timer) { rtau_tau_stop(TauGlobalPhase##timer()); }

/* Events and metadata */
#define TAU_REGISTER_EVENT(event, name) RTAU_ONCE(event, rtau_tau_event(RTAU_TEXT(name)))
#define TAU_REGISTER_CONTEXT_EVENT TAU_REGISTER_EVENT
#define TAU_EVENT(event, value) rtau_tau_add_value(event, value, 0);
#define TAU_CONTEXT_EVENT(event, value) rtau_tau_add_value(event, value, 1);
#define TAU_TRIGGER_EVENT(name, value) rtau_event(name, value)
#define TAU_TRIGGER_CONTEXT_EVENT(name, value) rtau_tau_add_value(rtau_tau_event(name), value, 1)
#define TAU_ENABLE_CONTEXT_EVENT(event) rtau_tau_set_context_of(event, 1);
#define TAU_DISABLE_CONTEXT_EVENT(event) rtau_tau_set_context_of(event, 0);
#define TAU_METADATA(name, value) rtau_metadata(name, value);
#define TAU_METADATA_ITERATION(name, iteration, value) \
  { char rtau_key[1024]; snprintf(rtau_key, sizeof rtau_key, "%s_|_%d", name, iteration); rtau_metadata(rtau_key, value); }

/* Groups, and turning measurement off */
#define TAU_GET_PROFILE_GROUP(name) rtau_tau_group(name)
#define TAU_ENABLE_GROUP(mask) rtau_tau_enable_groups(mask, 1);
#define TAU_DISABLE_GROUP(mask) rtau_tau_enable_groups(mask, 0);
#define TAU_ENABLE_GROUP_NAME(name) rtau_tau_enable_groups(rtau_tau_group(name), 1)
#define TAU_DISABLE_GROUP_NAME(name) rtau_tau_enable_groups(rtau_tau_group(name), 0)
#define TAU_ENABLE_ALL_GROUPS() rtau_tau_enable_groups(TAU_DEFAULT, 1)
#define TAU_DISABLE_ALL_GROUPS() rtau_tau_enable_groups(TAU_DEFAULT, 0)
#define TAU_ENABLE_INSTRUMENTATION() rtau_tau_enable(1);
#define TAU_DISABLE_INSTRUMENTATION() rtau_tau_enable(0);

/* Dumps */
#define TAU_DB_DUMP() rtau_tau_dump("dump");
#define TAU_DB_DUMP_PREFIX(prefix) rtau_tau_dump(prefix);
#define TAU_DB_DUMP_INCR() rtau_tau_dump(0);

/* The functions that programs call without a macro */
#define Tau_start TAU_START
#define Tau_stop TAU_STOP
#define Tau_metadata rtau_metadata
#define Tau_trigger_userevent rtau_event
#define Tau_dump() rtau_tau_dump("dump")

/* Timers that last until the end of their block */
#ifdef __cplusplus
#define RTAU_SCOPE(name, type, mask, group, is_phase) \
  static void *tauFI = RTAU_TIMER(name, type, mask, group, 0, is_phase); rtau_tau::Scope tauFProf(tauFI);
#define RTAU_DYNAMIC_SCOPE(name, type, mask, group, is_phase) \
  static int rtau_count = 0; \
  rtau_tau::Scope tauFProf(RTAU_TIMER(rtau_tau::numbered(name, ++rtau_count), type, mask, group, 0, is_phase));
#define TAU_PROFILE(name, type, group) RTAU_SCOPE(name, type, group, #group, 0)
#define TAU_PHASE(name, type, group) RTAU_SCOPE(name, type, group, #group, 1)
#define TAU_DYNAMIC_PROFILE(name, type, group) RTAU_DYNAMIC_SCOPE(name, type, group, #group, 0)
#define TAU_DYNAMIC_PHASE(name, type, group) RTAU_DYNAMIC_SCOPE(name, type, group, #group, 1)
#define TAU_TYPE_STRING(variable, value) static std::string variable(value);
#define TAU_CT(object) rtau_tau::name_of(typeid(object))
#else
#define TAU_PROFILE(...) RTAU_LACKS("TAU_PROFILE needs C++: use TAU_PROFILE_TIMER with TAU_PROFILE_START and TAU_PROFILE_STOP")
#endif

#endif

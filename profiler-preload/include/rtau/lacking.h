/* The macros of TAU that rtau lacks. A use of one stops the compiler, with the nearest thing that rtau has. */
#define RTAU_PRAGMA(text) _Pragma(#text)
#define RTAU_LACKS(message) RTAU_PRAGMA(GCC error message) rtau_lacks_this_macro_of_tau;

/* Reading measurements. Programs size the arrays for that before they get to a macro with a message. */
#define TAU_MAX_COUNTERS 25
#define TAU_GET_FUNC_NAMES(...) RTAU_LACKS("rtau lacks TAU_GET_FUNC_NAMES: read the profile with rtau export")
#define TAU_GET_FUNC_VALS(...) RTAU_LACKS("rtau lacks TAU_GET_FUNC_VALS: read the profile with rtau export")
#define TAU_GET_COUNTER_NAMES(...) RTAU_LACKS("rtau lacks TAU_GET_COUNTER_NAMES: read the profile with rtau export")
#define TAU_GET_EVENT_NAMES(...) RTAU_LACKS("rtau lacks TAU_GET_EVENT_NAMES: read the profile with rtau export")
#define TAU_GET_EVENT_VALS(...) RTAU_LACKS("rtau lacks TAU_GET_EVENT_VALS: read the profile with rtau export")
#define TAU_PROFILER_GET_INCLUSIVE_VALUES(...) RTAU_LACKS("rtau lacks TAU_PROFILER_GET_INCLUSIVE_VALUES: read the profile with rtau export")
#define TAU_PROFILER_GET_EXCLUSIVE_VALUES(...) RTAU_LACKS("rtau lacks TAU_PROFILER_GET_EXCLUSIVE_VALUES: read the profile with rtau export")
#define TAU_PROFILER_GET_CALLS(...) RTAU_LACKS("rtau lacks TAU_PROFILER_GET_CALLS: read the profile with rtau export")
#define TAU_PROFILER_GET_CHILD_CALLS(...) RTAU_LACKS("rtau lacks TAU_PROFILER_GET_CHILD_CALLS: read the profile with rtau export")
#define TAU_PROFILER_GET_COUNTER_INFO(...) RTAU_LACKS("rtau lacks TAU_PROFILER_GET_COUNTER_INFO: read the profile with rtau export")
#define TAU_QUERY_DECLARE_EVENT(...) RTAU_LACKS("rtau lacks TAU_QUERY_DECLARE_EVENT: read the profile with rtau export")
#define TAU_QUERY_GET_CURRENT_EVENT(...) RTAU_LACKS("rtau lacks TAU_QUERY_GET_CURRENT_EVENT: read the profile with rtau export")
#define TAU_QUERY_GET_EVENT_NAME(...) RTAU_LACKS("rtau lacks TAU_QUERY_GET_EVENT_NAME: read the profile with rtau export")
#define TAU_QUERY_GET_PARENT_EVENT(...) RTAU_LACKS("rtau lacks TAU_QUERY_GET_PARENT_EVENT: read the profile with rtau export")
#define TAU_PROFILE_TIMER_GET_NAME(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_GET_NAME: read the profile with rtau export")
#define TAU_PROFILE_TIMER_GET_TYPE(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_GET_TYPE: read the profile with rtau export")
#define TAU_PROFILE_TIMER_GET_GROUP(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_GET_GROUP: read the profile with rtau export")
#define TAU_PROFILE_TIMER_GET_GROUP_NAME(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_GET_GROUP_NAME: read the profile with rtau export")
#define TAU_PROFILE_GET_THREAD(...) RTAU_LACKS("rtau lacks TAU_PROFILE_GET_THREAD: read the profile with rtau export")
#define TAU_REPORT_STATISTICS(...) RTAU_LACKS("rtau lacks TAU_REPORT_STATISTICS: read the profile with rtau export")
#define TAU_REPORT_THREAD_STATISTICS(...) RTAU_LACKS("rtau lacks TAU_REPORT_THREAD_STATISTICS: read the profile with rtau export")

/* Partial dumps and snapshots */
#define TAU_DUMP_FUNC_NAMES(...) RTAU_LACKS("rtau lacks TAU_DUMP_FUNC_NAMES: use TAU_DB_DUMP_INCR")
#define TAU_DUMP_FUNC_VALS(...) RTAU_LACKS("rtau lacks TAU_DUMP_FUNC_VALS: use TAU_DB_DUMP_INCR")
#define TAU_DUMP_FUNC_VALS_INCR(...) RTAU_LACKS("rtau lacks TAU_DUMP_FUNC_VALS_INCR: use TAU_DB_DUMP_INCR")
#define TAU_DB_PURGE(...) RTAU_LACKS("rtau lacks TAU_DB_PURGE: use TAU_DB_DUMP_INCR")
#define TAU_DB_MERGED_DUMP(...) RTAU_LACKS("rtau lacks TAU_DB_MERGED_DUMP: use TAU_DB_DUMP_INCR")
#define TAU_ONLINE_DUMP(...) RTAU_LACKS("rtau lacks TAU_ONLINE_DUMP: use TAU_DB_DUMP_INCR")
#define TAU_PROFILE_SNAPSHOT(...) RTAU_LACKS("rtau lacks TAU_PROFILE_SNAPSHOT: use TAU_DB_DUMP_INCR")
#define TAU_PROFILE_SNAPSHOT_1L(...) RTAU_LACKS("rtau lacks TAU_PROFILE_SNAPSHOT_1L: use TAU_DB_DUMP_INCR")

/* Renaming */
#define TAU_PROFILE_SET_GROUP_NAME(...) RTAU_LACKS("rtau lacks TAU_PROFILE_SET_GROUP_NAME: give the name and the group when creating it")
#define TAU_PROFILE_TIMER_SET_NAME(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_SET_NAME: give the name and the group when creating it")
#define TAU_PROFILE_TIMER_SET_TYPE(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_SET_TYPE: give the name and the group when creating it")
#define TAU_PROFILE_TIMER_SET_GROUP(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_SET_GROUP: give the name and the group when creating it")
#define TAU_PROFILE_TIMER_SET_GROUP_NAME(...) RTAU_LACKS("rtau lacks TAU_PROFILE_TIMER_SET_GROUP_NAME: give the name and the group when creating it")
#define TAU_EVENT_SET_NAME(...) RTAU_LACKS("rtau lacks TAU_EVENT_SET_NAME: give the name and the group when creating it")

/* Events with fewer statistics */
#define TAU_EVENT_DISABLE_MIN(...) RTAU_LACKS("rtau lacks TAU_EVENT_DISABLE_MIN: remove the call, since all are kept")
#define TAU_EVENT_DISABLE_MAX(...) RTAU_LACKS("rtau lacks TAU_EVENT_DISABLE_MAX: remove the call, since all are kept")
#define TAU_EVENT_DISABLE_MEAN(...) RTAU_LACKS("rtau lacks TAU_EVENT_DISABLE_MEAN: remove the call, since all are kept")
#define TAU_EVENT_DISABLE_STDDEV(...) RTAU_LACKS("rtau lacks TAU_EVENT_DISABLE_STDDEV: remove the call, since all are kept")

/* Memory, power and load */
#define TAU_TRACK_MEMORY(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY: rtau report shows memory over time")
#define TAU_TRACK_MEMORY_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY_HERE: rtau report shows memory over time")
#define TAU_TRACK_MEMORY_FOOTPRINT(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY_FOOTPRINT: rtau report shows memory over time")
#define TAU_TRACK_MEMORY_FOOTPRINT_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY_FOOTPRINT_HERE: rtau report shows memory over time")
#define TAU_TRACK_MEMORY_HEADROOM(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY_HEADROOM: rtau report shows memory over time")
#define TAU_TRACK_MEMORY_HEADROOM_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_MEMORY_HEADROOM_HERE: rtau report shows memory over time")
#define TAU_ENABLE_TRACKING_MEMORY(...) RTAU_LACKS("rtau lacks TAU_ENABLE_TRACKING_MEMORY: rtau report shows memory over time")
#define TAU_DISABLE_TRACKING_MEMORY(...) RTAU_LACKS("rtau lacks TAU_DISABLE_TRACKING_MEMORY: rtau report shows memory over time")
#define TAU_ENABLE_TRACKING_MEMORY_HEADROOM(...) RTAU_LACKS("rtau lacks TAU_ENABLE_TRACKING_MEMORY_HEADROOM: rtau report shows memory over time")
#define TAU_DISABLE_TRACKING_MEMORY_HEADROOM(...) RTAU_LACKS("rtau lacks TAU_DISABLE_TRACKING_MEMORY_HEADROOM: rtau report shows memory over time")
#define TAU_SET_INTERRUPT_INTERVAL(...) RTAU_LACKS("rtau lacks TAU_SET_INTERRUPT_INTERVAL: rtau report shows memory over time")
#define TAU_NEW(...) RTAU_LACKS("rtau lacks TAU_NEW: rtau report shows memory over time")
#define TAU_DELETE(...) RTAU_LACKS("rtau lacks TAU_DELETE: rtau report shows memory over time")

/* Sensors */
#define TAU_TRACK_POWER(...) RTAU_LACKS("rtau lacks TAU_TRACK_POWER: record your own reading with TAU_EVENT")
#define TAU_TRACK_POWER_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_POWER_HERE: record your own reading with TAU_EVENT")
#define TAU_TRACK_LOAD(...) RTAU_LACKS("rtau lacks TAU_TRACK_LOAD: record your own reading with TAU_EVENT")
#define TAU_TRACK_LOAD_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_LOAD_HERE: record your own reading with TAU_EVENT")
#define TAU_TRACK_MPI_T(...) RTAU_LACKS("rtau lacks TAU_TRACK_MPI_T: record your own reading with TAU_EVENT")
#define TAU_TRACK_MPI_T_HERE(...) RTAU_LACKS("rtau lacks TAU_TRACK_MPI_T_HERE: record your own reading with TAU_EVENT")

/* Other threads' timers */
#define TAU_CREATE_TASK(...) RTAU_LACKS("rtau lacks TAU_CREATE_TASK: a timer belongs to the thread that starts it")
#define TAU_START_TASK(...) RTAU_LACKS("rtau lacks TAU_START_TASK: a timer belongs to the thread that starts it")
#define TAU_STOP_TASK(...) RTAU_LACKS("rtau lacks TAU_STOP_TASK: a timer belongs to the thread that starts it")
#define TAU_PROFILER_START_TASK(...) RTAU_LACKS("rtau lacks TAU_PROFILER_START_TASK: a timer belongs to the thread that starts it")
#define TAU_PROFILER_STOP_TASK(...) RTAU_LACKS("rtau lacks TAU_PROFILER_STOP_TASK: a timer belongs to the thread that starts it")
#define TAU_PROFILE_SET_THREAD(...) RTAU_LACKS("rtau lacks TAU_PROFILE_SET_THREAD: a timer belongs to the thread that starts it")
#define TAU_EVENT_THREAD(...) RTAU_LACKS("rtau lacks TAU_EVENT_THREAD: a timer belongs to the thread that starts it")
#define TAU_CONTEXT_EVENT_THREAD(...) RTAU_LACKS("rtau lacks TAU_CONTEXT_EVENT_THREAD: a timer belongs to the thread that starts it")
#define TAU_TRIGGER_CONTEXT_EVENT_THREAD(...) RTAU_LACKS("rtau lacks TAU_TRIGGER_CONTEXT_EVENT_THREAD: a timer belongs to the thread that starts it")

/* Children */
#define TAU_REGISTER_FORK(...) RTAU_LACKS("rtau lacks TAU_REGISTER_FORK: put %p in PROFILEDIR, and each child gets a profile")

/* Mappings */
#define TAU_MAPPING(...) RTAU_LACKS("rtau lacks TAU_MAPPING: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_OBJECT(...) RTAU_LACKS("rtau lacks TAU_MAPPING_OBJECT: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_CREATE(...) RTAU_LACKS("rtau lacks TAU_MAPPING_CREATE: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_LINK(...) RTAU_LACKS("rtau lacks TAU_MAPPING_LINK: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_PROFILE(...) RTAU_LACKS("rtau lacks TAU_MAPPING_PROFILE: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_PROFILE_TIMER(...) RTAU_LACKS("rtau lacks TAU_MAPPING_PROFILE_TIMER: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_PROFILE_START(...) RTAU_LACKS("rtau lacks TAU_MAPPING_PROFILE_START: keep the handle of TAU_PROFILER_CREATE")
#define TAU_MAPPING_PROFILE_STOP(...) RTAU_LACKS("rtau lacks TAU_MAPPING_PROFILE_STOP: keep the handle of TAU_PROFILER_CREATE")

/* Metadata with a structure */
#define TAU_CONTEXT_METADATA(...) RTAU_LACKS("rtau lacks TAU_CONTEXT_METADATA: use TAU_METADATA")
#define TAU_PHASE_METADATA(...) RTAU_LACKS("rtau lacks TAU_PHASE_METADATA: use TAU_METADATA")
#define TAU_STRUCTURED_METADATA(...) RTAU_LACKS("rtau lacks TAU_STRUCTURED_METADATA: use TAU_METADATA")
#define TAU_METADATA_OBJECT(...) RTAU_LACKS("rtau lacks TAU_METADATA_OBJECT: use TAU_METADATA")
#define TAU_METADATA_ARRAY(...) RTAU_LACKS("rtau lacks TAU_METADATA_ARRAY: use TAU_METADATA")
#define TAU_METADATA_STRING(...) RTAU_LACKS("rtau lacks TAU_METADATA_STRING: use TAU_METADATA")
#define TAU_METADATA_INTEGER(...) RTAU_LACKS("rtau lacks TAU_METADATA_INTEGER: use TAU_METADATA")
#define TAU_METADATA_DOUBLE(...) RTAU_LACKS("rtau lacks TAU_METADATA_DOUBLE: use TAU_METADATA")
#define TAU_METADATA_TRUE(...) RTAU_LACKS("rtau lacks TAU_METADATA_TRUE: use TAU_METADATA")
#define TAU_METADATA_FALSE(...) RTAU_LACKS("rtau lacks TAU_METADATA_FALSE: use TAU_METADATA")
#define TAU_METADATA_NULL(...) RTAU_LACKS("rtau lacks TAU_METADATA_NULL: use TAU_METADATA")
#define TAU_METADATA_ARRAY_PUT(...) RTAU_LACKS("rtau lacks TAU_METADATA_ARRAY_PUT: use TAU_METADATA")
#define TAU_METADATA_OBJECT_PUT(...) RTAU_LACKS("rtau lacks TAU_METADATA_OBJECT_PUT: use TAU_METADATA")

/* Messages */
#define TAU_TRACE_SENDMSG(...) RTAU_LACKS("rtau lacks TAU_TRACE_SENDMSG: MPI's messages are counted without it")
#define TAU_TRACE_RECVMSG(...) RTAU_LACKS("rtau lacks TAU_TRACE_RECVMSG: MPI's messages are counted without it")

/* Selecting timers */
#define TAU_INCLUDE_FUNCTION(...) RTAU_LACKS("rtau lacks TAU_INCLUDE_FUNCTION: use TAU_SELECT_FILE")
#define TAU_EXCLUDE_FUNCTION(...) RTAU_LACKS("rtau lacks TAU_EXCLUDE_FUNCTION: use TAU_SELECT_FILE")
#define TAU_INCLUDE_FUNCTION_BY_NAME(...) RTAU_LACKS("rtau lacks TAU_INCLUDE_FUNCTION_BY_NAME: use TAU_SELECT_FILE")
#define TAU_EXCLUDE_FUNCTION_BY_NAME(...) RTAU_LACKS("rtau lacks TAU_EXCLUDE_FUNCTION_BY_NAME: use TAU_SELECT_FILE")

//! The layer's two tables against this MPI's header, and libraries that fit neither.

use std::collections::BTreeSet;
use std::fs;

use rtau_mpi_layer::abi::{TABLE, Value};

use crate::support::mpi::{self, SENT, mpicc};
use crate::support::run::{Run, Sandbox};

#[test]
fn the_constants_are_those_of_the_header() {
    let checks = TABLE.iter().map(|(name, values)| {
        let value = match values[mpi::family() as usize] {
            Value::Number(number) => format!("{number}L"),
            Value::Variable(name) => format!("&{}", name.to_str().unwrap()),
        };
        format!("if ((long) ({name}) != (long) {value}) printf(\"%s is %ld\\n\", {name:?}, (long) ({name}));\n")
    });
    let in_open_mpi = if mpi::is_open_mpi() { "it" } else { "0" };
    let source = format!(
        "#include <mpi.h>\n#include <stddef.h>\n#include <stdio.h>\n#define IN_OPEN_MPI(it) {in_open_mpi}\n\
         int main(void) {{\n{} puts(\"checked\"); }}",
        checks.collect::<String>()
    );
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("constants.c"), source).unwrap();
    assert_eq!(sandbox.shell(&format!("{} constants.c; ./a.out", mpicc())).run_cleanly().stdout, "checked\n");
}

/// A parameter in C, as the table has it.
fn kind(parameter: &str) -> String {
    const NAMED: &str = "int long Status Comm Datatype Errhandler File Group Info Message Op Request Session Win";
    let mut words = parameter.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
    let name = words.find(|word| !word.is_empty() && *word != "const").unwrap().trim_start_matches("MPI_");
    let name = if ["Count", "Aint", "Offset"].contains(&name) { "long" } else { name };
    match NAMED.split(' ').any(|known| known == name) {
        true if parameter.contains(['*', '[']) => format!("*{name}"),
        true => name.to_owned(),
        false => "*".to_owned(),
    }
}

#[test]
fn every_function_of_the_header_is_in_the_table_with_its_parameters() {
    let table: BTreeSet<_> = include_str!("../../profiler-mpi-layer/build/functions.txt").lines().collect();
    let header = Sandbox::new().shell(&format!("{} -E -P -include mpi.h -x c /dev/null", mpicc())).run_cleanly().stdout;
    let declared = header.split(';').filter_map(|declaration| {
        let (before, rest) = declaration.split_once(" PMPI_")?;
        let (name, rest) = rest.split_once('(')?;
        let is_conversion = ["_f2c", "_c2f", "f08", "_toint", "_fromint"].iter().any(|part| name.contains(part));
        let parameters = rest.split_once(')')?.0.split(',').filter(|it| !["void", "..."].contains(&it.trim()));
        let result = before.split_whitespace().last().filter(|&it| it != "int" && !is_conversion);
        let result = result.map(|result| format!("-> {}", result.replace("MPI_Aint", "long")));
        let words = [name.trim().to_owned()].into_iter().chain(parameters.map(kind)).chain(result);
        (!is_conversion && !name.starts_with("T_")).then(|| words.collect::<Vec<_>>().join(" "))
    });
    let declared: Vec<_> = declared.collect();
    assert!(declared.len() > 350, "{declared:?}");
    assert_eq!(Vec::from_iter(declared.iter().filter(|line| !table.contains(line.as_str()))), [""; 0]);
}

#[test]
fn the_profile_names_the_library_and_its_family() {
    let [profile] = mpi::profiles("barriers");
    assert_eq!(profile.metadata["MPI ABI"], mpi::family().name());
    let library = &profile.metadata["MPI Library"];
    assert!(["Open MPI v", "MPICH Version: ", "Intel(R) MPI"].iter().any(|it| library.starts_with(it)), "{library}");
}

#[test]
fn the_calls_of_mpi_4_count_in_a_c_program() {
    let sandbox = Sandbox::new();
    if sandbox.has("the calls of MPI 4", &format!("{} -Werror \"$P/version_4.c\" -o app", mpicc())) {
        sandbox.mpirun_preloaded(2, &["./app"]).run_cleanly();
        assert_eq!(sandbox.profile(1, 0).total(SENT), (3, 2 * 40 + 96));
    }
}

/// Its handles are of no family, and `MPI_Send` checks that its arguments arrive as they were given.
const STRANGE_MPI: &str = "
    int MPI_Init(void) { return 0; }
    int MPI_Finalize(void) { return 0; }
    int MPI_Send(long a, long b, long type, long c, long d, long comm) { return type == -5 && comm == 1L << 40 ? 7 : 1; }
    int PMPI_Comm_size(int comm, int *size) { *size = 1; return 0; }
    int PMPI_Type_size_x(int type, long *size) { *size = 4; return 0; }";

fn run_with(more: &str) -> (Sandbox, Vec<String>) {
    const PROGRAM: &str = "int main(void) { MPI_Init(); int code = MPI_Send(0L, 1L, -5L, 0L, 0L, 1L << 40); MPI_Finalize(); return code; }";
    let sandbox = Sandbox::new();
    fs::write(sandbox.path().join("mpi.c"), [STRANGE_MPI, more].concat()).unwrap();
    fs::write(sandbox.path().join("app.c"), ["int MPI_Init(), MPI_Send(), MPI_Finalize();", PROGRAM].concat()).unwrap();
    sandbox.compile("cc -shared -fPIC mpi.c -o libmpi.so.99; cc -std=c99 app.c ./libmpi.so.99 -o app");
    let outcome = sandbox.shell("rtau run --no-sample ./app").run();
    assert_eq!(outcome.status.code(), Some(7));
    (sandbox, outcome.warnings().into_iter().map(Into::into).collect())
}

#[test]
fn an_unknown_mpi_and_one_that_only_looks_like_mpich_are_timed_with_a_message() {
    for more in ["void PMPI_Get_version(void) {}", "void PMPI_Get_version(void) {} void MPIR_Dup_fn(void) {}"] {
        let (sandbox, warnings) = run_with(more);
        assert_eq!(warnings.len(), 1);
        assert!(warnings[0].starts_with("./libmpi.so.99 has the binary interface of neither"), "{warnings:?}");
        let profile = sandbox.profile(0, 0);
        assert_eq!(profile.path_calls(), [("MPI_Finalize()", 1), ("MPI_Init()", 1), ("MPI_Send()", 1)]);
        assert_eq!((profile.total(SENT), &*profile.metadata["MPI ABI"]), ((0, 0), "unknown"));
    }
}

#[test]
fn a_serial_stand_in_for_mpi_just_works() {
    assert!(run_with("").1[0].starts_with("the profile has only the program's totals"));
}

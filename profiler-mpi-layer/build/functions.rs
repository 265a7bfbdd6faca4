//! Reads `functions.txt`.

pub struct Function {
    pub name: String,
    /// As the table gives them. The variadic tail of `MPI_Pcontrol` is left out.
    pub parameters: Vec<&'static str>,
    /// In Rust.
    pub result: &'static str,
}

pub fn all() -> Vec<Function> {
    let function = |line: &'static str| {
        let (call, result) = line.split_once(" -> ").unwrap_or((line, "int"));
        let (name, parameters) = call.split_once(' ').unwrap_or((call, ""));
        let result = match result {
            "double" => "f64",
            "long" => "i64",
            _ => "c_int",
        };
        Function { name: format!("MPI_{name}"), parameters: parameters.split_whitespace().collect(), result }
    };
    include_str!("functions.txt").lines().filter(|line| !line.starts_with('#')).map(function).collect()
}

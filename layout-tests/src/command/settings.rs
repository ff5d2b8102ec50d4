//! `[package.metadata.layout-tests]` in a package's `Cargo.toml`.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use serde::Deserialize;

use super::arguments::OwnCode;
use crate::{Error, names::fold, toolkit::Toolkit, types::Location};

pub const TABLE: &str = "[package.metadata.layout-tests]";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Settings {
    headers: Vec<String>,
    sources: Vec<String>,
    include: Vec<String>,
    define: Vec<String>,
    args: Vec<String>,
    arch: Vec<String>,
    cplusplus: bool,
    rust: Vec<String>,
    features: Vec<String>,
    cfg: Vec<String>,
    skip_build_scripts: Vec<String>,
    only: Vec<String>,
    prefixes: Vec<String>,
    pairs: BTreeMap<String, Paired>,
    waive: Vec<String>,
    assertions: Option<String>,
}

/// TOML reads `Ray.length = "tmax"` as a table, unless its key is quoted.
#[derive(Deserialize)]
#[serde(untagged, expecting = "the name that it has in C")]
enum Paired {
    Item(String),
    Members(BTreeMap<String, String>),
}

#[derive(Deserialize)]
struct Manifest<T> {
    package: Option<Package<T>>,
}

#[derive(Deserialize)]
struct Package<T> {
    metadata: Option<T>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "layout-tests")]
    settings: Option<Settings>,
}

/// Adds the settings in `manifest` to `own`, and says whether there are any.
pub fn add(manifest: &Path, own: &mut OwnCode) -> Result<bool, Error> {
    let text = fs::read_to_string(manifest).map_err(Error::at(manifest))?;
    let refusal = |cause: String| Error::Input { path: manifest.into(), cause: cause.trim_end().into() };
    let parsed: Manifest<Metadata> = toml::from_str(&text).map_err(|error| refusal(error.to_string()))?;
    let Some(settings) = parsed.package.and_then(|package| package.metadata?.settings) else {
        let tables: Manifest<BTreeMap<String, toml::Value>> =
            toml::from_str(&text).map_err(|error| refusal(error.to_string()))?;
        let mut names =
            tables.package.and_then(|package| package.metadata).into_iter().flat_map(BTreeMap::into_keys);
        let near = names.find(|name| strsim::levenshtein(&fold(name), "layout-tests") <= 2);
        return near.map_or(Ok(false), |name| {
            Err(refusal(format!("it has [package.metadata.{name}]; write {TABLE}")))
        });
    };

    let folder = manifest.parent().unwrap_or(manifest);
    let path = |name: &String| folder.join(name.replace('\\', "/"));
    let include = Vec::from_iter(settings.include.iter().map(path));
    if let Some(missing) = include.iter().find(|folder| !folder.is_dir()) {
        return Err(refusal(format!("`include` names {}, which is no folder", missing.display())));
    }
    for name in settings.headers.iter().chain(&settings.sources) {
        match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
            Some(name) => own.libraries.push(library_header(name, &include).map_err(refusal)?),
            None => own.files.extend(expand(folder, name).map_err(refusal)?),
        }
    }
    for name in &settings.rust {
        own.modules.extend(expand(folder, name).map_err(refusal)?);
    }
    let options = [("-D", settings.define), ("-arch=", settings.arch), ("", settings.args)];
    let options = options
        .into_iter()
        .flat_map(|(option, values)| values.into_iter().map(move |value| format!("{option}{value}").into()));
    own.compiler_arguments
        .extend(include.into_iter().flat_map(|folder| ["-I".into(), folder.into()]).chain(options));
    own.cplusplus |= settings.cplusplus;
    own.cargo.features.extend(settings.features);
    own.cargo.cfg.extend(settings.cfg);
    own.cargo.skipped.extend(settings.skip_build_scripts);
    own.scope.extend(settings.only);
    own.prefixes.extend(settings.prefixes);
    own.waivers.extend(settings.waive);
    own.assertions = own.assertions.take().or(settings.assertions.as_ref().map(path));
    for (rust, paired) in settings.pairs {
        let pairs = match paired {
            Paired::Item(name) => vec![(rust, name)],
            Paired::Members(members) => {
                members.into_iter().map(|(member, name)| (format!("{rust}.{member}"), name)).collect()
            }
        };
        pairs
            .into_iter()
            .for_each(|(rust, name)| _ = own.pairs.entry(rust.replace("r#", "")).or_insert(name));
    }
    let line = text.lines().position(|line| line.contains("layout-tests]")).unwrap_or(0) as u64 + 1;
    own.settings =
        Some(Location { file: fs::canonicalize(manifest).map_err(Error::at(manifest))?.into(), line });
    Ok(true)
}

/// The files that `pattern` names, of which there are some.
fn expand(folder: &Path, pattern: &str) -> Result<Vec<PathBuf>, String> {
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern.replace('\\', "/"));
    let files = glob::glob(&whole.to_string_lossy())
        .map_err(|error| format!("{pattern} is no pattern: {}", error.msg))?;
    let files = files.collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;
    if files.is_empty() { Err(format!("no file matches {pattern}")) } else { Ok(files) }
}

/// The file that `#include <name>` would read.
fn library_header(name: &str, include: &[PathBuf]) -> Result<PathBuf, String> {
    let system = ["/usr/local/include", "/usr/include"].map(PathBuf::from);
    if let Some(file) =
        include.iter().chain(&system).map(|folder| folder.join(name)).find(|file| file.is_file())
    {
        return Ok(file);
    }
    let toolkit = Toolkit::find().map_err(|error| format!("<{name}>: {error}"))?.include;
    let cause =
        format!("<{name}> is not in `include`, among the system's headers, or in {}", toolkit.display());
    Some(toolkit.join(name)).filter(|file| file.is_file()).ok_or(cause)
}

//! `--symbols` and `_NT_SYMBOL_PATH`, as a list of places.

use std::path::{Path, PathBuf};

use super::server::Server;
use crate::symbols::SymbolPaths;

pub enum Place {
    File(PathBuf),
    /// Searched all the way down.
    Tree(PathBuf),
    /// From `_NT_SYMBOL_PATH`, which may well hold `C:\Windows`: only where debuggers look, and not all below.
    Folder(PathBuf),
    /// It came with the trace, so it may hold anything, and nothing in it may send us elsewhere.
    BesideTrace(PathBuf),
    /// `srv*A*B*URL`. A download is kept in every store.
    Stores {
        stores: Vec<PathBuf>,
        server: Option<Server>,
    },
}

/// What a bare `srv*` means to Microsoft's debuggers.
const DEFAULT_SERVER: &str = "https://msdl.microsoft.com/download/symbols";

/// Where downloads are kept unless the symbol path says otherwise.
pub fn default_cache() -> PathBuf {
    dirs::cache_dir().unwrap_or_else(std::env::temp_dir).join("etl-analyze").join("symbols")
}

/// In the order of search.
pub fn parse(paths: &SymbolPaths) -> Result<Vec<Place>, String> {
    let mut places = Vec::new();
    let mut cache = default_cache();
    for value in &paths.given {
        let elements = if Path::new(value).exists() { vec![value.as_str()] } else { elements(value).collect() };
        for element in elements {
            let place = match stores(element, &mut cache) {
                Some(place) => place,
                None => match std::fs::metadata(element) {
                    Ok(metadata) if metadata.is_dir() => Ok(Place::Tree(element.into())),
                    Ok(_) => Ok(Place::File(element.into())),
                    Err(error) => Err(error.to_string()),
                },
            };
            places.push(place.map_err(|cause| format!("cannot use --symbols {element}: {cause}"))?);
        }
    }
    places.extend(paths.beside_trace.iter().map(|folder| Place::BesideTrace(current_if_empty(folder))));
    // The variable serves other tools too, so what we cannot use in it is no error.
    for element in elements(paths.environment.as_deref().unwrap_or_default()) {
        places.extend(stores(element, &mut cache).unwrap_or_else(|| Ok(Place::Folder(element.into()))));
    }
    Ok(places)
}

/// The parent of a bare file name is the empty path, which cannot be listed.
pub fn current_if_empty(folder: &Path) -> PathBuf {
    if folder.as_os_str().is_empty() { ".".into() } else { folder.into() }
}

fn elements(path: &str) -> impl Iterator<Item = &str> {
    path.split(';').map(str::trim).filter(|element| !element.is_empty())
}

fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()))
}

/// `None` for a plain path. `cache*DIR` sets the cache of the servers after it.
fn stores(element: &str, cache: &mut PathBuf) -> Option<Result<Place, String>> {
    let parts: Vec<&str> = element.split('*').collect();
    let (keyword, rest) = parts.split_first()?;
    let parts = match keyword.to_lowercase().as_str() {
        "srv" if !rest.is_empty() => rest,
        "symsrv" => rest.get(1..)?,
        "cache" => {
            *cache = rest.first().map(|folder| store_or(folder, &default_cache()))?;
            rest
        }
        _ if is_url(element) => &parts,
        _ => return None,
    };
    let (url, folders) = match parts.split_last() {
        Some((&"", folders @ [])) if !keyword.eq_ignore_ascii_case("cache") => (Some(DEFAULT_SERVER), folders),
        Some((url, folders)) if is_url(url) => (Some(*url), folders),
        _ => (None, parts),
    };
    if folders.iter().any(|folder| folder.contains("://")) {
        return Some(Err(
            "a server comes last and starts with http:// or https://, as in srv*CACHE*https://host/path".into()
        ));
    }
    let mut stores: Vec<PathBuf> = folders.iter().map(|folder| store_or(folder, cache)).collect();
    if stores.is_empty() {
        stores.push(cache.clone());
    }
    Some(url.map(Server::new).transpose().map(|server| Place::Stores { stores, server }))
}

/// A path copied from Windows, such as `C:\symbols`, would elsewhere make a folder of that name in the current one.
fn store_or(folder: &str, cache: &Path) -> PathBuf {
    let is_foreign = !cfg!(windows) && (folder.contains('\\') || matches!(folder.as_bytes(), [_, b':', ..]));
    if folder.is_empty() || is_foreign { cache.into() } else { folder.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each place's stores and server. Nothing is searched, so no server is contacted.
    fn parsed(path: &str) -> Vec<(Vec<PathBuf>, Option<String>)> {
        let paths = SymbolPaths { environment: Some(path.into()), ..SymbolPaths::default() };
        let described = |place| match place {
            Place::Stores { stores, server } => (stores, server.map(|server| server.label)),
            _ => panic!("not a store"),
        };
        parse(&paths).unwrap().into_iter().map(described).collect()
    }

    #[test]
    fn a_bare_srv_is_microsofts_server_and_no_other_form_is() {
        let microsoft = Some("https://msdl.microsoft.com".to_owned());
        let kept = || vec![PathBuf::from("kept")];
        assert_eq!(parsed("SRV*"), [(vec![default_cache()], microsoft.clone())]);
        assert_eq!(parsed("cache*kept;srv*"), [(kept(), None), (kept(), microsoft)]);
        assert_eq!(parsed("srv*kept"), [(kept(), None)]);
        assert_eq!(parsed("cache*"), [(vec![default_cache()], None)]);
    }
}

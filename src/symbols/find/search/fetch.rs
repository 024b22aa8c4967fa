//! Getting a file that is not there to be opened: out of a store's cabinet, or from a server.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use tempfile::NamedTempFile;

use super::{Check, Search, Trail, Wanted, is_pdb};
use crate::symbols::Problem;
use crate::symbols::file::{Refusal, contain_panics, corrupt};
use crate::symbols::find::places::Place;
use crate::symbols::find::server::{Reply, Server};
use crate::symbols::find::{recorded, store};

impl Search {
    /// Unpacks the file from a store's cabinet, or downloads it. It enters a cache only once it has passed `check`.
    pub fn fetch<T>(&self, wanted: &Wanted, check: Check<T>, trail: &mut Trail) -> Option<(PathBuf, T)> {
        let (name, key) = (wanted.name, wanted.key.as_deref().filter(|_| recorded::is_plain_name(wanted.name))?);
        let admit = |file: NamedTempFile, cache: &Path| {
            let learnt = check(file.path()).map_err(|refusal| format!("its {name} is {refusal}"))?;
            let kept = store::keep(file, cache, name, key)
                .map_err(|error| format!("cannot write to {}: {error}", cache.display()));
            Ok::<_, String>((kept?, learnt))
        };
        let stores = self.places.iter().flat_map(|place| match place {
            Place::Tree(folder) | Place::Folder(folder) | Place::BesideTrace(folder) => std::slice::from_ref(folder),
            Place::Stores { stores, .. } => stores,
            Place::File(_) => &[],
        });
        let packed = store::packed_name(name);
        for cabinet in
            stores.chain(&self.trace_stores).flat_map(|store| store::look_up(&self.folders, store, name, key, &packed))
        {
            let cache = &self.default_cache;
            let unpacked_before = cache.join(name).join(key).join(name);
            let before = check(&unpacked_before).map(|learnt| (unpacked_before, learnt));
            match before.or_else(|_| admit(unpack(cache, &cabinet)?, cache)) {
                Ok(found) => return Some(found),
                Err(cause) => trail.problem(Problem {
                    full: format!("{}: {cause}", cabinet.display()),
                    shareable: format!("{packed} could not be unpacked and used"),
                }),
            }
        }
        for place in &self.places {
            let Place::Stores { stores, server: Some(server) } = place else { continue };
            let Some((cache, others)) = stores.split_first() else { continue };
            match self
                .download(server, name, key, cache)
                .and_then(|file| file.map(|file| admit(file, cache)).transpose())
            {
                Ok(Some((path, learnt))) => {
                    for other in others {
                        // The further stores are often shared and read-only.
                        let _ = File::open(&path)
                            .and_then(|file| store::keep(store::incoming(other, file)?, other, name, key));
                    }
                    return Some((path, learnt));
                }
                Ok(None) => {}
                Err(cause) => {
                    self.has_failed_download.store(true, Ordering::Relaxed);
                    // A cause may name the cache or the URL.
                    let shareable = format!("the download of {name} failed");
                    trail.problem(Problem { full: format!("{}: {cause}", server.label), shareable });
                }
            }
        }
        None
    }

    fn download(&self, server: &Server, name: &str, key: &str, cache: &Path) -> Result<Option<NamedTempFile>, String> {
        let (packed, lower_name) = (store::packed_name(name), name.to_lowercase());
        let (upper_key, lower_key) = (key.to_uppercase(), key.to_lowercase());
        // Servers that mind letter case hold symstore's spelling, or else one of two others: some tools write a PDB's
        // age in upper case, and the SSQP conventions lower everything but a binary's time stamp.
        let others: &[[&str; 3]] = match is_pdb(name.as_ref()) {
            true => &[[name, &upper_key, name], [&lower_name, &lower_key, &lower_name]],
            false => &[[&lower_name, key, &lower_name]],
        };
        let others = others.iter().copied().filter(|path| *path != [name, key, name]);
        let mut outcome = Ok(None);
        for path @ [.., file_name] in [[name, key, name], [name, key, &packed]].into_iter().chain(others) {
            match server.download(path, cache, self.bars.as_ref())? {
                Reply::File(cabinet) if file_name == packed => {
                    let file = unpack(cache, cabinet.path());
                    return file.map(Some).map_err(|cause| format!("its packed {name} is {cause}"));
                }
                Reply::File(file) => return Ok(Some(file)),
                Reply::Forbidden => outcome = Err(format!("HTTP 403 Forbidden for {name}")),
                Reply::Missing => {}
            }
        }
        outcome
    }
}

fn unpack(cache: &Path, cabinet: &Path) -> Result<NamedTempFile, Refusal> {
    contain_panics(|| store::unpack(cache, cabinet).map_err(corrupt))
}

//! Which build of which file each load was.

use rustc_hash::FxHashMap;

use super::lives::Lives;
use crate::decode::{Decoded, Identities, IdentityRow, ImageFile, ImageIdentity, ImageRow, Key};
use crate::model::paths::{Volumes, file_name};
use crate::model::{Image, ImageId, Mapping, PdbId, Span};

/// What the events about one load say of its file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Evidence {
    file: Key<ImageFile>,
    /// Only a load's event has the file's stamp.
    stamp: u32,
    identities: Identities,
}

pub fn loads_of(
    mut images: Vec<&ImageRow>,
    mut identities: Vec<IdentityRow>,
    decoded: &Decoded,
) -> Vec<Mapping<Evidence>> {
    images.sort_by_key(|row| row.time);
    identities.sort_by_key(|row| (row.time, row.base));
    let mut lives = Lives::default();
    for row in images {
        let file = &decoded.image_files[row.file];
        let what = Evidence { file: row.file, stamp: file.timestamp, identities: [None; 3] };
        let size = u32::try_from(file.size).unwrap_or(u32::MAX);
        let is_same = |known: &Evidence| {
            let other = &decoded.image_files[known.file];
            let is_same_name =
                || other.path == file.path || file_name(&other.path).eq_ignore_ascii_case(file_name(&file.path));
            other.checksum == file.checksum && is_same_name()
        };
        lives.add(Mapping { base: row.base, size, life: Span::ALWAYS, what }, row.phase, row.time, is_same);
        let evidence = &mut lives.all[lives.last].what;
        evidence.stamp = if evidence.stamp == 0 { file.timestamp } else { evidence.stamp };
        let first = identities.partition_point(|id| (id.time, id.base) < (row.time, row.base));
        let apart = identities.iter().skip(first).take_while(|id| (id.time, id.base) == (row.time, row.base));
        for found in apart.map(|id| id.identities).chain([row.identities]) {
            evidence.identities = std::array::from_fn(|kind| evidence.identities[kind].or(found[kind]));
        }
    }
    lives.all.shrink_to_fit();
    lives.all
}

/// Gives each distinct build one id.
#[derive(Default)]
pub struct Catalogue {
    pub images: Vec<Image>,
    by_evidence: FxHashMap<Evidence, ImageId>,
    by_image: FxHashMap<Image, ImageId>,
    spellings: FxHashMap<String, String>,
}

impl Catalogue {
    pub fn id(&mut self, evidence: Evidence, decoded: &Decoded, volumes: &Volumes) -> ImageId {
        *self.by_evidence.entry(evidence).or_insert_with(|| {
            let mut image = evidence.image(decoded, volumes);
            image.name = self.spellings.entry(image.name.to_lowercase()).or_insert(image.name).clone();
            *self.by_image.entry(Image { path: image.path.to_lowercase(), ..image.clone() }).or_insert_with(|| {
                self.images.push(image);
                ImageId::new(self.images.len() - 1)
            })
        })
    }
}

impl Evidence {
    fn image(&self, decoded: &Decoded, volumes: &Volumes) -> Image {
        let file = &decoded.image_files[self.file];
        let nonzero = |value: u32| Some(value).filter(|&value| value != 0);
        let mut image = Image {
            name: file_name(&file.path).to_owned(),
            path: volumes.dos_path(file.path.clone()),
            mapped_size: file.size,
            timestamp: nonzero(self.stamp),
            checksum: nonzero(file.checksum),
            ..Image::default()
        };
        for identity in self.identities.into_iter().flatten() {
            match decoded.identities[identity] {
                // Merging read these from the file on disk, which had been rebuilt since it was loaded.
                ImageIdentity::Header { timestamp, .. } if self.stamp != 0 && ![0, self.stamp].contains(&timestamp) => {
                    break;
                }
                ImageIdentity::Header { size_of_image, timestamp } => {
                    (image.size_of_image, image.timestamp) =
                        (nonzero(size_of_image), image.timestamp.or(nonzero(timestamp)));
                }
                ImageIdentity::DebugEntry { timestamp } => image.timestamp = image.timestamp.or(nonzero(timestamp)),
                ImageIdentity::Pdb { guid, age, ref path } => image.pdb = Some(PdbId { guid, age, path: path.clone() }),
            }
        }
        image
    }
}

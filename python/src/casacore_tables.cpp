// python-casacore's wheels bring another version of casacore, whose tables of column names have another layout. GCC
// marks those tables as unique in a process, so the two versions would corrupt each other's. This module comes first
// when its own casacore looks them up, and defines them here without that mark.

#include <casacore/ms/MeasurementSets/MeasurementSet.h>

#include <casacore/ms/MeasurementSets/MSTable.tcc>

namespace casacore {

template MSTableMaps& MSTable<MSAntennaEnums>::getMaps();
template MSTableMaps& MSTable<MSDataDescriptionEnums>::getMaps();
template MSTableMaps& MSTable<MSDopplerEnums>::getMaps();
template MSTableMaps& MSTable<MSFeedEnums>::getMaps();
template MSTableMaps& MSTable<MSFieldEnums>::getMaps();
template MSTableMaps& MSTable<MSFlagCmdEnums>::getMaps();
template MSTableMaps& MSTable<MSFreqOffsetEnums>::getMaps();
template MSTableMaps& MSTable<MSHistoryEnums>::getMaps();
template MSTableMaps& MSTable<MSMainEnums>::getMaps();
template MSTableMaps& MSTable<MSObservationEnums>::getMaps();
template MSTableMaps& MSTable<MSPointingEnums>::getMaps();
template MSTableMaps& MSTable<MSPolarizationEnums>::getMaps();
template MSTableMaps& MSTable<MSProcessorEnums>::getMaps();
template MSTableMaps& MSTable<MSSourceEnums>::getMaps();
template MSTableMaps& MSTable<MSSpectralWindowEnums>::getMaps();
template MSTableMaps& MSTable<MSStateEnums>::getMaps();
template MSTableMaps& MSTable<MSSysCalEnums>::getMaps();
template MSTableMaps& MSTable<MSWeatherEnums>::getMaps();

}  // namespace casacore
